# The submit line, requested resources and default column widths.
. "$CASE_LIB"

submit -J demo -n 2 -t 1-2 --mem=100 -o /dev/null --wrap true; finish; accounted 2
acct -X -P -o ReqCPUS,NCPUS,ReqNodes,AllocNodes,Timelimit,Suspended,SubmitLine
[[ $(acct -X -n -P -o User,UID,Group,GID) == "$(id -un)|$(id -u)|$(id -gn)|$(id -g)" ]] && echo "user and group"
acct -X -n -P -o CPUTime,Eligible | tr 0-9 9
sacct -j "$job" -X -o JobIDRaw,User,NodeList,Start,Elapsed,TotalCPU,CPUTime,MaxRSS,ReqMem,NNodes,AllocTRES,Timelimit | head -n 2 | sed 's/$/$/'
acct -X -P -o jobn,stat,exit
