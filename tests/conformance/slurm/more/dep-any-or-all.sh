# With ? one dependency is enough; with a comma all are needed, and those met drop out.
. "$CASE_LIB"

held --wrap true; a=$job
held -o /dev/null --wrap true; b=$job
names() { sed -E "s/:$a\b/:A/; s/:$b\b/:B/"; }
submit -d "afterok:$a,afterany:$b" --wrap true; all=$job; q %E | names
submit -d "afterok:$a:$b" --wrap true; q %E | names
submit -d "afterok:$a?afterany:$b" -o /dev/null --wrap true; q %E | names
scontrol release "$b"; finish; q %T
await is %E "afterok:$a(unfulfilled)" "$all"; q '%T %r' "$all"
