package io.faro.shuffle.peers;

import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Makes room when the budget refuses a connection: the least recently used one, inbound or
 * outbound, gives way. Only its reader knows when no READ is in flight, so the reader closes it.
 * Thread-safe.
 */
final class ConnectionEvictor {
  private static final class Entry {
    final Runnable askToClose;
    @Nullable Deadline closeBy;

    Entry(Runnable askToClose) {
      this.askToClose = askToClose;
    }
  }

  private final long graceMs;
  private final Map<Connection, Entry> leastRecentFirst = new LinkedHashMap<>(16, 0.75f, true);

  /** A reader with its connection still open after {@code graceMs} may be paused, and loses it. */
  ConnectionEvictor(long graceMs) {
    this.graceMs = graceMs;
  }

  synchronized void noteUse(Connection connection, Runnable askToClose) {
    if (leastRecentFirst.get(connection) == null && connection.isOpen()) {
      leastRecentFirst.put(connection, new Entry(askToClose));
    }
  }

  synchronized void remove(Connection connection) {
    leastRecentFirst.remove(connection);
  }

  void evictOne() {
    Runnable step;
    synchronized (this) {
      if (leastRecentFirst.isEmpty()) {
        return;
      }
      Map.Entry<Connection, Entry> eldest = leastRecentFirst.entrySet().iterator().next();
      Connection connection = eldest.getKey();
      Entry entry = eldest.getValue();
      // Putting it last lets the next refusal ask another.
      leastRecentFirst.put(connection, entry);
      if (entry.closeBy == null) {
        entry.closeBy = Deadline.afterMs(graceMs);
      }
      step = entry.closeBy.hasPassed() ? connection::close : entry.askToClose;
    }
    step.run();
  }
}
