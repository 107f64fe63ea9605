# Runs as root in the virtual machine of TestUnitsUnderSystemd, which has the package in /mnt.
set -u
cd /tmp

await() {
  local end=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > end)); then
      echo "gave up: $*"
      roost queue
      journalctl --no-pager -n 60 -u 'roost-*'
      exit
    fi
    sleep 0.5
  done
}
alice() { setpriv --reuid alice --regid alice --init-groups "$@"; }
# submit SCRIPT MEMORY [SETTING]: prints the job's id.
submit() {
  local name=job$RANDOM
  printf '#!/bin/bash\n%s\n' "$1" >"$name"
  chmod 755 "$name"
  printf 'executable = %s\nrequest_memory = %s\n%s\nqueue\n' "$name" "$2" "${3:-}" >"$name.sub"
  alice roost submit --terse "$name.sub" 2>/dev/null
}
# fields CLUSTER NAME...: of its job.
fields() {
  local name job values=()
  job=$(alice roost history "$1.0" --json || true)
  job=$(alice roost queue "$1.0" --json)$job
  for name in "${@:2}"; do
    values+=("$(grep -m1 -oP "\"$name\": ?\"?\K[^\",]+" <<<"$job" | head -n1)")
  done
  echo "${values[*]}"
}
is() { [[ $(fields "$1" state) == "$2" ]]; }
agent() { systemctl show --value -p MainPID roost-agent; }
joins() { (($(journalctl -u roost-agent | grep -c 'joined the pool') >= $1)); }
hog='head -c 300M /dev/zero | tail >/dev/null'

useradd --create-home alice
dpkg --install /mnt/*.deb >/dev/null
echo 'ROOST_FLAGS="--name node --cpus 4 --memory 4096"' >>/etc/roost/agent.env
systemctl start roost-server roost-agent
await joins 1

alice roost run --cpus 2 --memory 64M bash -c '
  group=$(cut -d: -f3 /proc/self/cgroup)
  echo account: $(id -un) $USER $HOME
  echo limits: $(ulimit -s) $(ulimit -l) $(ulimit -n)
  echo cgroup: ${group%/*/*} $(cat /sys/fs/cgroup$group/{memory.max,cpu.weight})' 2>/dev/null

# These run through all that follows.
wait_for='while [ ! -e /tmp/$gate ]; do sleep 1; done'
long=$(submit "echo \$\$ >long.pid; gate=grow; $wait_for; $hog" 64M)
short=$(submit "echo \$\$ >short.pid; gate=end; $wait_for; exit 7" 64M)
await test -s long.pid -a -s short.pid

id=$(submit "$hog" 64M)
await is "$id" held
echo "over its memory: $(fields "$id" state hold_code)"

# shortage LABEL HOST COMMAND...: a job within its request meets less memory than that, once.
shortage() {
  local id
  id=$(submit "[ -e $2.tight ] && exit; echo \$\$ >$2.pid; gate=$2.tight; $wait_for; $hog" 1G "requirements = Machine == \"$2\"")
  await test -s "$2.pid"
  "${@:3}"
  touch "$2.tight"
  await is "$id" completed
  echo "$1: $(fields "$id" state attempts) $(roost events "$id" --type job.requeued | grep -c "$2 ran out of memory")"
}
shortage "host's shortage" node systemctl set-property --runtime roost-jobs MemoryMax=200M
systemctl set-property --runtime roost-jobs MemoryMax=infinity

# The agent stays outside, where its pages do not put the kill off.
squeeze() {
  mkdir /sys/fs/cgroup/tight
  echo 50M >/sys/fs/cgroup/tight/memory.max
  cat plain.pid >/sys/fs/cgroup/tight/cgroup.procs
}
token=$(roost token create plain --role agent --json | grep -oP '"token": ?"\K[^"]+')
systemd-run --quiet --unit roost-plain --uid alice -E "ROOST_TOKEN=$token" \
  roost agent --server "$(cat /var/lib/roost/url)" --name plain --cpus 1 --memory 4096 --data /home/alice/agent
shortage "host's shortage without cgroups" plain squeeze
systemctl stop roost-plain

dpkg --install /mnt/*.deb >/dev/null
old=$(readlink "/proc/$(agent)/exe")
systemctl restart roost-server roost-agent
await joins 2
[[ $old == *deleted* && $(readlink "/proc/$(agent)/exe") == /usr/bin/roost ]] && echo "upgraded: yes"
kill -KILL "$(agent)"
touch end
await joins 3
echo "after an upgrade and a crash: $(fields "$long" state attempts) $(kill -0 "$(cat long.pid)" && echo alive)"
touch grow
await is "$long" held
echo "its limit then: $(fields "$long" state hold_code)"
await is "$short" completed
echo "result from meanwhile: $(fields "$short" state attempts exit_code)"

id=$(submit 'trap "sleep 6; echo saved >saved; exit" TERM; echo $$ >last.pid; sleep 600 & wait' 64M)
await test -s last.pid
systemctl stop roost-agent
echo "stopped: $(fields "$id" state) $(cat saved) $(pgrep -u alice >/dev/null || pgrep roost-supervis || echo gone)"

# No driver is behind these files, so opening one gives ENXIO unless the cgroup refuses it first.
alice roost rm "$id" >/dev/null
mknod -m 666 /dev/nvidia0 c 195 0
mknod -m 666 /dev/nvidia1 c 195 1
mknod -m 666 /dev/nvidiactl c 195 255
# Without its MIG instances, which would need the driver's files in /proc.
grep -v 'MIG ' /mnt/nvidia-smi >/usr/bin/nvidia-smi
chmod 755 /usr/bin/nvidia-smi
sed -i 's/--cpus 4/--cpus 2/' /etc/roost/agent.env
systemctl start roost-agent
await sh -c 'roost status --gpus | grep A100'
# confined LABEL FLAG...: which files a job can open, and on how many CPUs it runs before and after it tries for all.
confined() {
  alice roost run --scratch "${@:2}" bash -c '
    for name in 0 1 ctl; do [[ $( { : </dev/nvidia$name; } 2>&1) == *"not permitted" ]] || opens+=" $name"; done
    echo "$0: opens$opens, on $(env -i nproc) of $(env -i taskset 3 nproc) CPUs"' "$1" 2>/dev/null
}
confined "with the A100" --gpus 1 --gpu-memory 24G
confined "with no GPU"
confined "with the T4" --gpus 1 --cpus 2
