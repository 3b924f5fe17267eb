package io.faro.moe.ring;

/**
 * What a ring has done. The host counts the first three. The kernel counts the others, which lag by
 * some polls unless it is paused or has ended.
 *
 * @param answered the replies that the host has taken
 * @param served the replies that the kernel has written
 * @param invalidSlots the requests that the kernel refused. Each has had its reply.
 */
public record RingCounters(
    long launches,
    long sent,
    long answered,
    long served,
    long polls,
    long emptyPolls,
    long invalidSlots,
    long heartbeats) {}
