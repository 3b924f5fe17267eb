package io.faro.shuffle.fetch;

import io.faro.shuffle.conf.Settings;
import io.faro.shuffle.files.MapOutputs;
import io.faro.shuffle.peers.Peers;
import io.faro.transport.BufferPool;

/** What all of an executor's readers share. */
public record BlockSources(
    Settings settings, MapOutputs outputs, Peers peers, BufferPool buffers) {}
