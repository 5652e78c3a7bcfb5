#!/usr/bin/env bash
# Run a command with a single-node Slurm, which listens on loopback and is stopped afterwards.
# A job in the partition `urgent` pre-empts others, and only those in `requeue` are requeued.
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
set -euo pipefail
state_directory="$(mktemp -d)"
host="$(hostname -s)"
chmod 755 "$state_directory"
mkdir "$state_directory/state" "$state_directory/spool"
export SLURM_CONF="$state_directory/slurm.conf"

stop_slurm() {
  scancel --me 2> /dev/null || true
  kill $(cat "$state_directory"/*.pid) 2> /dev/null || true
  sleep 1
  rm -rf "$state_directory"
}
trap stop_slurm EXIT

cat > "$SLURM_CONF" << END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$state_directory/munge.sock
StateSaveLocation=$state_directory/state
SlurmdSpoolDir=$state_directory/spool
SlurmctldPidFile=$state_directory/ctld.pid
SlurmdPidFile=$state_directory/d.pid
SlurmctldLogFile=$state_directory/ctld.log
SlurmdLogFile=$state_directory/d.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
MailProg=/bin/true
KillWait=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1
PartitionName=debug Nodes=ALL Default=YES State=UP
PartitionName=requeue Nodes=ALL State=UP PreemptMode=REQUEUE
PartitionName=urgent Nodes=ALL State=UP PreemptMode=OFF PriorityTier=2
END
# Slurm allocates any device file as a GPU.
echo "Name=gpu File=/dev/null" > "$state_directory/gres.conf"

mungekey --create --keyfile="$state_directory/munge.key"
munged --force --key-file="$state_directory/munge.key" --socket="$state_directory/munge.sock" \
  --pid-file="$state_directory/munge.pid" --log-file="$state_directory/munge.log" --seed-file="$state_directory/munge.seed"
slurmctld
slurmd
for _ in $(seq 30); do
  [ "$(sinfo --noheader --format=%t 2> /dev/null)" = idle ] && break
  sleep 1
done
MTM_TEST_SLURM=1 "$@"
