package io.faro.shuffle.replica;

/** One attempt's map output. Map ids never repeat within an application. */
record OutputId(int shuffleId, long mapId) {}
