"""Joins the interfaces near and far with a delay in milliseconds, until its parent ends."""

import collections
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF = 0x400454CA
IP_PACKETS_WITHOUT_HEADER = 0x1001


def interface(name: bytes) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name, IP_PACKETS_WITHOUT_HEADER))
    return device


def relay(delay: float) -> None:
    parent = os.getppid()
    near, far = interface(b"near"), interface(b"far")
    packets: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while os.getppid() == parent:
        wait = max(0.0, packets[0][0] - time.monotonic()) if packets else 1.0
        for source in select.select([near, far], [], [], wait)[0]:
            try:
                packets.append((time.monotonic() + delay, far if source == near else near, os.read(source, 65536)))
            except OSError:
                continue  # An interface is on its way to the other namespace.
        while packets and packets[0][0] <= time.monotonic():
            _, target, packet = packets.popleft()
            try:
                os.write(target, packet)
            except OSError:
                continue  # It is not up yet.


if __name__ == "__main__":
    relay(float(sys.argv[1]) / 1000)
