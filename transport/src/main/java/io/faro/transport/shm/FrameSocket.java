package io.faro.transport.shm;

import io.faro.transport.Connection;
import io.faro.transport.Deadline;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Length-prefixed frames on a non-blocking socket. Any thread sends; the selector's receives. */
final class FrameSocket {
  interface Handler {
    void onFrame(byte[] frame) throws IOException;
  }

  private record Outgoing(ByteBuffer bytes, Deadline deadline, CompletableFuture<Void> sent) {}

  private final SocketChannel channel;
  private final SelectionKey key;
  private final ByteBuffer incoming = ByteBuffer.allocate(2 * Connection.MAX_FRAME_BYTES);
  private final ArrayDeque<Outgoing> outgoing = new ArrayDeque<>();

  FrameSocket(SocketChannel channel, Selector selector) throws IOException {
    this.channel = channel;
    channel.configureBlocking(false);
    this.key = channel.register(selector, 0);
  }

  /** From now on the selector reports this socket, with the given attachment. */
  void start(Object attachment) {
    key.attach(attachment);
    key.interestOps(SelectionKey.OP_READ);
    key.selector().wakeup();
  }

  synchronized CompletableFuture<Void> send(byte[] frame, Deadline deadline) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(4 + frame.length).putInt(frame.length).put(frame).flip();
    if (outgoing.isEmpty()) {
      channel.write(bytes);
      if (!bytes.hasRemaining()) {
        return CompletableFuture.completedFuture(null);
      }
      key.interestOps(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
      key.selector().wakeup();
    }
    Outgoing queued = new Outgoing(bytes, deadline, new CompletableFuture<>());
    outgoing.add(queued);
    return queued.sent();
  }

  void onReady(Handler handler) throws IOException {
    if (key.isWritable()) {
      for (Outgoing done = writeNext(); done != null; done = writeNext()) {
        done.sent().complete(null);
      }
    }
    if (channel.read(incoming) < 0) {
      throw new EOFException("The peer closed the connection");
    }
    incoming.flip();
    while (incoming.remaining() >= 4) {
      int length = incoming.getInt(incoming.position());
      if (length <= 0 || length > Connection.MAX_FRAME_BYTES) {
        throw new IOException("The peer sent a frame of " + length + " bytes");
      } else if (incoming.remaining() < 4 + length) {
        break;
      }
      byte[] frame = new byte[incoming.getInt()];
      incoming.get(frame);
      handler.onFrame(frame);
    }
    incoming.compact();
  }

  private synchronized @Nullable Outgoing writeNext() throws IOException {
    Outgoing head = outgoing.peek();
    if (head == null) {
      key.interestOps(SelectionKey.OP_READ);
      return null;
    }
    channel.write(head.bytes());
    return head.bytes().hasRemaining() ? null : outgoing.remove();
  }

  synchronized boolean isOverdue() {
    return !outgoing.isEmpty() && outgoing.stream().anyMatch(o -> o.deadline().hasPassed());
  }

  void close(IOException cause) {
    List<Outgoing> unsent;
    synchronized (this) {
      try {
        channel.close();
      } catch (IOException e) {
        cause.addSuppressed(e);
      }
      unsent = List.copyOf(outgoing);
      outgoing.clear();
    }
    key.selector().wakeup();
    unsent.forEach(o -> o.sent().completeExceptionally(cause));
  }
}
