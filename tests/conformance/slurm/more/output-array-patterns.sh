# A width pads %a with zeros; %b is the task id modulo 10.
. "$CASE_LIB"

submit -J demo -a 7,123 -o '%x-%A-%4a.out' -e 'e-%2a-%b.err' --wrap true; finish
ls | anon demo-
