# The sacctmgr listings that tools read.
. "$CASE_LIB"

cluster=$(scontrol show config | awk '$1 == "ClusterName" { print $3 }')
sacctmgr -n -P list cluster format=Cluster | grep -cx "$cluster"
sacctmgr -P show qos format=Name,MaxWall,Priority | head -n 1
sacctmgr -p show assoc format=Cluster,Account,User,Partition,QOS | head -n 1
sacctmgr --parsable2 show user format=User,DefaultAccount | head -n 1
try sacctmgr -n -P show assoc where user=no-such-user format=Account
try sacctmgr frobnicate | tail -n 1
