from stint._locate import become_stint

become_stint()
