# shellcheck shell=bash
# A one-node Slurm that listens on loopback, keeps all its files in one folder, and runs as the current user.

daemons=()

# Succeeds as soon as the command does, and fails after a minute.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "still false after a minute: $*" >&2; return 1; }
    sleep 0.1
  done
}

# Below the ports that the kernel hands out, so that no outgoing connection takes it meanwhile.
free_port() {
  local port
  while port=$((20000 + RANDOM % 10000)); grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp{,6}; do :; done
  echo "$port"
}

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }
queue_is_empty() { local jobs && jobs=$(squeue --noheader) && [[ -z $jobs ]]; }

# In a session of its own, so that Ctrl-C leaves it there to cancel the jobs. It still ends if this script is killed.
start_daemon() {
  local log=$1
  shift
  setpriv --pdeathsig TERM setsid "$@" &>"$log" &
  daemons+=($!)
}

start_cluster() {
  local home=$1 user
  user=$(id -un)
  mkdir -p "$home"/{state,spool}
  # Settings for a real cluster must not reach this one, nor these tests a real cluster.
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}"
  export SLURM_CONF=$home/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=warpline
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=test Nodes=node Default=YES
END
  (umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
  start_daemon "$home/munged.log" munged --foreground --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munged.pid" --seed-file="$home/munge.seed"
  eventually test -S "$home/munge.socket"
  start_daemon "$home/slurmctld.log" slurmctld -D
  start_daemon "$home/slurmd.log" slurmd -D -N node
  eventually node_is_idle
}

cancel_all_jobs() {
  scancel --user="$(id -un)" && eventually queue_is_empty
}

# Jobs go first, since they would outlive their daemons. munged goes last, since the others need it to part.
stop_cluster() {
  local i
  if ((${#daemons[@]} == 3)); then cancel_all_jobs || true; fi
  for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
    kill "${daemons[i]}" 2>/dev/null || true
    wait "${daemons[i]}" || true
  done
}
