package io.faro.transport.verbs;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvCompChannel;
import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.SVCPollCq;
import com.ibm.disni.verbs.SVCReqNotify;
import io.faro.transport.Threads;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One completion queue that many connections share, and the thread that drains it. */
final class CompletionLoop implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CompletionLoop.class);
  private static final int POLL_SIZE = 32;
  private static final long SPIN_NANOS = 50_000;
  private static final int SLEEP_MS = 100;

  private final IbvCompChannel channel;
  private final IbvCQ cq;
  private final int maxConnections;
  private final Map<Integer, VerbsConnection> connections = new ConcurrentHashMap<>();
  private final Thread thread = new Thread(this::run, "faro-verbs-completions");
  private int lastNumber;
  private volatile boolean stopped;

  /** The queue has room for one connection more than it admits, for those that are going. */
  CompletionLoop(IbvContext context, DeviceLimits limits, int index, int wantedConnections)
      throws IOException {
    int each = limits.completionsPerConnection();
    maxConnections = Math.min(wantedConnections, limits.maxCompletions() / each - 1);
    channel = context.createCompChannel();
    try {
      cq = context.createCQ(channel, (maxConnections + 1) * each, index % limits.vectors());
    } catch (IOException e) {
      channel.destroyCompChannel();
      throw e;
    }
    thread.setDaemon(true);
    thread.start();
  }

  /** For a reliable queue pair that completes here. */
  IbvQPInitAttr queuePairAttributes(int sendDepth, int receives) {
    IbvQPInitAttr attributes = new IbvQPInitAttr();
    attributes.setQp_type(IbvQP.IBV_QPT_RC);
    attributes.setSend_cq(cq);
    attributes.setRecv_cq(cq);
    attributes.cap().setMax_send_wr(sendDepth);
    attributes.cap().setMax_recv_wr(receives);
    return attributes;
  }

  boolean hasStopped() {
    return stopped;
  }

  int room() {
    return stopped ? 0 : maxConnections - connections.size();
  }

  /**
   * Returns the number that the connection puts in the upper half of its work request ids. A failed
   * completion has no queue pair number, so these ids are all there is to dispatch by.
   */
  synchronized int admit(VerbsConnection connection) throws IOException {
    if (room() <= 0) {
      throw new IOException("The completion queues have no room for another connection");
    }
    connections.put(++lastNumber, connection);
    return lastNumber;
  }

  void forget(int number) {
    connections.remove(number);
  }

  private void run() {
    IbvWC[] completions = new IbvWC[POLL_SIZE];
    Arrays.setAll(completions, i -> new IbvWC());
    try {
      SVCPollCq poll = cq.poll(completions, POLL_SIZE);
      SVCReqNotify arm = cq.reqNotification(false);
      long lastWork = System.nanoTime();
      while (!stopped) {
        if (drain(poll, completions)) {
          lastWork = System.nanoTime();
        } else if (System.nanoTime() - lastWork < SPIN_NANOS) {
          Thread.onSpinWait();
        } else {
          arm.execute();
          // What completed just before arming raises no event.
          if (!drain(poll, completions)) {
            channel.getCqEvent(cq, SLEEP_MS);
          }
        }
      }
      poll.free();
      arm.free();
    } catch (IOException e) {
      LOG.warn("An RDMA completion queue failed; its device is opened anew", e);
      stopped = true;
      connections.values().forEach(connection -> connection.fail(e));
    }
  }

  private boolean drain(SVCPollCq poll, IbvWC[] completions) throws IOException {
    int count = poll.execute().getPolls();
    for (int i = 0; i < count; i++) {
      IbvWC completion = completions[i];
      VerbsConnection connection = connections.get((int) (completion.getWr_id() >>> 32));
      if (connection != null) {
        connection.onCompletion(
            (int) completion.getWr_id(), completion.getStatus(), completion.getByte_len());
      }
    }
    return count > 0;
  }

  /** Call after the queue's connections have closed. */
  @Override
  public void close() {
    stopped = true;
    Threads.join(thread);
    try {
      if (!thread.isAlive()) {
        cq.destroyCQ();
        channel.destroyCompChannel();
      }
    } catch (IOException e) {
      LOG.debug("Cannot destroy a completion queue", e);
    }
  }
}
