package io.faro.shuffle.fetch;

import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.peers.Peers;
import io.faro.spark.conf.Settings;
import io.faro.transport.BufferPool;

/** What all of an executor's readers share. Its parts are thread-safe. */
public record ExecutorFetchResources(
    Settings settings, MapOutputs outputs, Peers peers, BufferPool buffers, FetchClock clock) {}
