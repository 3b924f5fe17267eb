# shellcheck shell=bash
# Gives a guest its name, its network and its RDMA devices. In guest2 it then serves on-peer, and never returns.
exec < /dev/null > /dev/hvc0 2>&1
stty -F /dev/hvc0 -onlcr
ulimit -l unlimited; ulimit -n 65536

# address_on LINK GUEST. All are in the ranges that are kept for documentation.
address_on() {
  local subnets=(198.51.100 192.0.2 203.0.113)
  if [ "$GUEST_IP" = 6 ]; then echo "2001:db8:$1::$2"; else echo "${subnets[$1]}.$2"; fi
}

# bring_up LINK INTERFACE
bring_up() {
  local address
  address=("$(address_on "$1" "$GUEST")/24")
  [ "$GUEST_IP" = 4 ] || address=("${address%/*}/64" nodad)
  if [ "$GUEST_HOSTS" = 2 ]; then ip link set "eth$1" name "$2"; else ip link add "$2" type dummy; fi &&
    ip link set "$2" mtu 9000 up &&
    ip address add "${address[@]}" dev "$2"
}

start() {
  local device
  RDMA_IP=$(address_on 1 "$GUEST")
  export RDMA_IP
  echo "guest$GUEST" > /proc/sys/kernel/hostname
  printf '%s\n' '127.0.0.1 localhost' "$(address_on 0 1) guest1" "$(address_on 0 2) guest2" > /etc/hosts
  : > /etc/resolv.conf
  ip link set lo up && bring_up 0 tcp0 || return
  for ((device = 0; device < GUEST_DEVICES; device++)); do
    bring_up $((device + 1)) "rdma$device" &&
      rdma link add "$GUEST_PROVIDER$device" type "$GUEST_PROVIDER" netdev "rdma$device" || return
  done
  [ "$GUEST" = 1 ] || exec busybox nc -ll -p 7000 -e /bin/bash
  until [ "$GUEST_HOSTS" = 1 ] || on-peer true 2> /dev/null; do sleep 0.5; done
}
start
