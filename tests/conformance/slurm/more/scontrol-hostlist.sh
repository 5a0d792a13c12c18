# show hostlist folds names into ranges, and hostlistsorted sorts them first.
. "$CASE_LIB"

for list in n1,n2,n3 n3,n1,n2 gpu08,gpu09,gpu10 a1,b1,a2 n1,n2,n4,login 'n[1-2],n3' n9,n10,n011 solo; do
    echo "$list: $(scontrol show hostlist "$list") $(scontrol show hostlistsorted "$list")"
done
printf '%s\n' x1 x2 x5 >hosts; scontrol show hostlist "$PWD/hosts"
