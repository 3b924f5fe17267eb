package io.faro.shuffle.metrics;

/** Everything that Faro counts. The names are public: users read them in {@code FaroMetrics}. */
public enum Counter {
  MAPPED_BYTES(
      "mapped.bytes",
      "Bytes read straight from files, the executor's own or those of a peer on its host."),
  MAPPED_BLOCKS("mapped.blocks", "Blocks read straight from files."),
  READ_BYTES("read.bytes", "Bytes fetched by one-sided READ."),
  READ_BLOCKS("read.blocks", "Blocks fetched by one-sided READ."),
  WRITE_BYTES("write.bytes", "Bytes that an owner delivered by one-sided WRITE."),
  WRITE_BLOCKS("write.blocks", "Blocks that an owner delivered by one-sided WRITE."),
  TCP_BYTES(
      "tcp.bytes",
      "Bytes that came through Spark's own fetch, which is TCP or its host-local read."),
  TCP_BLOCKS(
      "tcp.blocks",
      "Blocks left to Spark's own fetch. Each also counts under `tcp.noRdma` or one `fallback` reason."),
  NO_RDMA("tcp.noRdma", "Neither executor has RDMA, so TCP is the normal path between them."),
  RDMA_BYTES("rdma.bytes", "The part of `read.bytes` and `write.bytes` that came by RDMA."),
  SHM_BYTES("shm.bytes", "The part of those two that came through shared memory."),
  SEALED_BYTES("sealed.bytes", "The part of those two that was sealed on its way."),
  ENCRYPTED_NETWORK(
      "fallback.encryptedNetwork",
      "Always 0. In a stored event log, it may count blocks that an encrypted network kept from RDMA."),
  UNKNOWN_PEER("fallback.unknownPeer", "The owner never registered with the driver."),
  NO_TRANSPORT(
      "fallback.noTransport", "One of the two executors has RDMA, but no transport links them."),
  COOLING_OFF("fallback.coolingOff", "The owner failed a short while ago."),
  TIMED_OUT("fallback.timedOut", "A step missed its deadline, and the second attempt failed too."),
  TRANSFER_FAILED("fallback.transferFailed", "A connection or a transfer failed twice."),
  BAD_OUTPUT("fallback.badOutput", "The output's files are missing or cannot be opened."),
  BAD_CHECKSUM("fallback.badChecksum", "The block failed its checksum twice."),
  TOO_LARGE(
      "fallback.tooLarge",
      "Beside another shuffle manager, Spark asked for more at once than Faro carries."),
  RETRIES("remote.retries", "Second attempts, after a failure or a bad checksum."),
  REMOTE_TASKS(
      "remote.readers", "Shuffle readers, one for each task and shuffle, that used READ or WRITE."),
  ROUND_TRIPS(
      "remote.roundTrips",
      "Look-ups, batches of READs and requests for a ring of WRITEs. Many are in flight at once."),
  WORK_REQUESTS("remote.workRequests", "READs, WRITEs and messages, on both sides."),
  OWNER_CPU_NANOS(
      "remote.ownerCpuNanos",
      "CPU time of the owners' threads that answered look-ups and requests."),
  TRANSFERS("remote.transfers", "Batches of blocks that came by READ or WRITE."),
  TRANSFER_NANOS(
      "remote.transferNanos",
      "Their time from the request until the task had them. The mean is the fetch latency."),
  WAIT_NANOS("remote.waitNanos", "The time that tasks waited for transfers, look-ups and buffers."),
  WRITER_OUTPUTS("writer.outputs", "Map outputs that Faro's writer wrote."),
  WRITER_SPILLS("writer.spills", "Times that Faro's writer spilled."),
  READER_SPILLS(
      "reader.spills", "Times that Faro's reader moved sorted or combined records to disk."),
  COPIES("replica.outputs", "Copies of map outputs that a peer has verified and stored."),
  COPY_BYTES("replica.bytes", "The bytes of those copies."),
  COPY_TCP_BYTES(
      "replica.tcpBytes", "The part of `replica.bytes` that came by TCP. The rest came by WRITE."),
  COPIES_REFUSED(
      "replica.refused",
      "Tries at a copy that failed, for a full disk, a wrong checksum or a lost owner."),
  COPY_BLOCKS_READ(
      "replica.blocksRead",
      "Blocks that a task read from another holder after the first had failed."),
  EXECUTORS("start.executors", "Executors on which Faro has started."),
  START_NANOS(
      "start.nanos",
      "The time that those executors and their first tasks waited for Faro to start.");

  private final String publicName;
  private final String meaning;

  Counter(String publicName, String meaning) {
    this.publicName = publicName;
    this.meaning = meaning;
  }

  public String publicName() {
    return publicName;
  }

  public String meaning() {
    return meaning;
  }
}
