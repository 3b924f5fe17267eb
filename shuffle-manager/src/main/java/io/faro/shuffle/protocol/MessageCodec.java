package io.faro.shuffle.protocol;

import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A message's bytes: its kind, the id that pairs request and reply, and its fields, big-endian. */
public final class MessageCodec {
  private static final byte LOOKUP = 1;
  private static final byte RING = 2;
  private static final byte FOUND = 3;
  private static final byte WRITTEN = 4;
  private static final byte REFUSED = 5;
  private static final byte VERIFY = 6;
  private static final byte VERIFIED = 7;
  private static final byte CLOSE = 8;

  private static final byte REGISTERED = 0;
  private static final byte NEVER = 1;
  private static final byte NO_ROOM = 2;
  private static final byte NOT_YET = 3;

  private static final List<Message.Blame> BLAMES =
      List.of(Message.Blame.OWNER, Message.Blame.UNREADABLE_OUTPUT, Message.Blame.DAMAGED_OUTPUT);

  private static final int FIXED_BYTES = 48;
  private static final int MAX_REASON_BYTES = 1000;

  public record Envelope(long callId, Message message) {}

  private MessageCodec() {}

  public static byte[] encode(long callId, Message message) {
    ByteBuffer out;
    if (message instanceof Message.Lookup lookup) {
      out = start(LOOKUP, callId, 4 * lookup.released().length + 8 * lookup.mapIds().length);
      out.putInt(lookup.shuffleId())
          .putInt(lookup.released().length)
          .putInt(lookup.mapIds().length);
      Arrays.stream(lookup.released()).forEach(out::putInt);
      Arrays.stream(lookup.mapIds()).forEach(out::putLong);
    } else if (message instanceof Message.Ring ring) {
      out = start(RING, callId, 20 * ring.packs().stream().mapToInt(Message.Pack::weight).sum());
      out.putInt(ring.packs().size());
      for (Message.Pack pack : ring.packs()) {
        putPack(out, pack);
      }
    } else if (message instanceof Message.Found found) {
      out =
          start(
              FOUND,
              callId,
              (1 + 2 * (RemoteRegion.WIRE_BYTES + Long.BYTES)) * found.descriptors().size());
      out.putLong(found.cpuNanos()).putLong(found.generation()).putInt(found.leaseMs());
      out.putInt(found.descriptors().size());
      for (OutputDescriptor descriptor : found.descriptors()) {
        putDescriptor(out, descriptor);
      }
    } else if (message instanceof Message.Refused refused) {
      byte[] reason = refused.reason().getBytes(StandardCharsets.UTF_8);
      int length = Math.min(reason.length, MAX_REASON_BYTES);
      out = start(REFUSED, callId, length);
      out.putLong(refused.cpuNanos())
          .put((byte) BLAMES.indexOf(refused.blame()))
          .putInt(length)
          .put(reason, 0, length);
    } else if (message instanceof Message.Verify verify) {
      out = start(VERIFY, callId, 0).putInt(verify.shuffleId()).putLong(verify.mapId());
      out.putInt(verify.start()).putInt(verify.end());
    } else if (message instanceof Message.Verified verified) {
      out = start(VERIFIED, callId, 0).putLong(verified.cpuNanos());
    } else if (message instanceof Message.Close) {
      out = start(CLOSE, callId, 0);
    } else {
      Message.Written written = (Message.Written) message;
      out = start(WRITTEN, callId, 8 * written.textNumbers().length);
      out.putLong(written.cpuNanos()).putInt(written.textNumbers().length);
      Arrays.stream(written.textNumbers()).forEach(out::putLong);
    }
    byte[] bytes = new byte[out.position()];
    out.get(0, bytes);
    return bytes;
  }

  private static ByteBuffer start(byte kind, long callId, int variableBytes) {
    return ByteBuffer.allocate(FIXED_BYTES + variableBytes).put(kind).putLong(callId);
  }

  private static byte flag(boolean value) {
    return (byte) (value ? 1 : 0);
  }

  private static void putPack(ByteBuffer out, Message.Pack pack) {
    out.putInt(pack.shuffleId()).put(flag(pack.index())).putInt(pack.mapIds().length);
    pack.target().writeTo(out);
    for (int i = 0; i < pack.mapIds().length; i++) {
      out.putLong(pack.mapIds()[i]).putLong(pack.starts()[i]).putInt(pack.lengths()[i]);
    }
  }

  private static void putDescriptor(ByteBuffer out, OutputDescriptor descriptor) {
    if (descriptor instanceof OutputDescriptor.Registered registered) {
      out.put(REGISTERED);
      registered.index().writeTo(out);
      registered.data().writeTo(out);
      out.putLong(registered.indexNumber()).putLong(registered.dataNumber());
    } else {
      out.put(
          switch ((OutputDescriptor.Unregistered) descriptor) {
            case NEVER -> NEVER;
            case NO_ROOM -> NO_ROOM;
            case NOT_YET -> NOT_YET;
          });
    }
  }

  /** Accepts any bytes: it checks every count before it allocates. */
  public static Envelope decode(byte[] bytes) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    try {
      byte kind = in.get();
      long callId = in.getLong();
      Message message =
          switch (kind) {
            case LOOKUP -> getLookup(in);
            case RING -> getRing(in);
            case FOUND -> getFound(in);
            case WRITTEN -> getWritten(in);
            case REFUSED -> new Message.Refused(in.getLong(), getBlame(in), getText(in));
            case VERIFY -> new Message.Verify(in.getInt(), in.getLong(), in.getInt(), in.getInt());
            case VERIFIED -> new Message.Verified(in.getLong());
            case CLOSE -> new Message.Close();
            default -> throw malformed("unknown kind " + kind);
          };
      if (in.hasRemaining()) {
        throw malformed("bytes after its end");
      }
      return new Envelope(callId, message);
    } catch (BufferUnderflowException e) {
      throw malformed("too short");
    }
  }

  private static Message getLookup(ByteBuffer in) throws IOException {
    int shuffleId = in.getInt();
    int[] released = new int[getCount(in, Message.Lookup.MAX_RELEASED)];
    long[] mapIds = new long[getCount(in, Message.Lookup.MAX_MAPS)];
    Arrays.setAll(released, i -> in.getInt());
    Arrays.setAll(mapIds, i -> in.getLong());
    return new Message.Lookup(shuffleId, released, mapIds);
  }

  private static Message getWritten(ByteBuffer in) throws IOException {
    Message.Written written =
        new Message.Written(in.getLong(), new long[getCount(in, Message.Ring.MAX_WEIGHT)]);
    Arrays.setAll(written.textNumbers(), i -> in.getLong());
    return written;
  }

  private static Message getRing(ByteBuffer in) throws IOException {
    List<Message.Pack> packs = new ArrayList<>();
    for (int left = getCount(in, Message.Ring.MAX_WEIGHT); left > 0; left--) {
      packs.add(getPack(in));
    }
    if (packs.isEmpty()) {
      throw malformed("an empty ring");
    }
    return new Message.Ring(packs);
  }

  private static Message.Pack getPack(ByteBuffer in) throws IOException {
    int shuffleId = in.getInt();
    boolean index = in.get() != 0;
    int spans = getCount(in, Message.Pack.MAX_SPANS);
    Message.Pack pack =
        new Message.Pack(
            shuffleId,
            index,
            RemoteRegion.readFrom(in),
            new long[spans],
            new long[spans],
            new int[spans]);
    for (int i = 0; i < spans; i++) {
      pack.mapIds()[i] = in.getLong();
      pack.starts()[i] = in.getLong();
      pack.lengths()[i] = in.getInt();
      if (pack.starts()[i] < 0 || pack.lengths()[i] <= 0) {
        throw malformed("an empty or negative span");
      }
    }
    return pack;
  }

  private static Message getFound(ByteBuffer in) throws IOException {
    Message.Found found =
        new Message.Found(in.getLong(), in.getLong(), in.getInt(), new ArrayList<>());
    for (int left = getCount(in, Message.Lookup.MAX_MAPS); left > 0; left--) {
      found
          .descriptors()
          .add(
              switch (in.get()) {
                case REGISTERED ->
                    new OutputDescriptor.Registered(
                        RemoteRegion.readFrom(in),
                        RemoteRegion.readFrom(in),
                        in.getLong(),
                        in.getLong());
                case NEVER -> OutputDescriptor.Unregistered.NEVER;
                case NO_ROOM -> OutputDescriptor.Unregistered.NO_ROOM;
                case NOT_YET -> OutputDescriptor.Unregistered.NOT_YET;
                default -> throw malformed("an unknown descriptor");
              });
    }
    return found;
  }

  private static Message.Blame getBlame(ByteBuffer in) throws IOException {
    int code = Byte.toUnsignedInt(in.get());
    if (code >= BLAMES.size()) {
      throw malformed("an unknown kind of refusal");
    }
    return BLAMES.get(code);
  }

  private static String getText(ByteBuffer in) throws IOException {
    byte[] text = new byte[getCount(in, MAX_REASON_BYTES)];
    in.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  private static int getCount(ByteBuffer in, int most) throws IOException {
    int count = in.getInt();
    if (count < 0 || count > most) {
      throw malformed("a count of " + count);
    }
    return count;
  }

  private static IOException malformed(String what) {
    return new IOException("A peer's message is malformed: " + what);
  }
}
