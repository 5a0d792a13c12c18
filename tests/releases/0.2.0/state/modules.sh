module() { echo from the prolog; }
