package io.faro.shuffle.read;

/** Which blocks a task wants. Both ranges leave out their end. */
public record BlockRequest(
    int shuffleId, int startMapIndex, int endMapIndex, int startPartition, int endPartition) {}
