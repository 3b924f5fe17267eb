package io.faro.shuffle.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.faro.transport.Connection;
import io.faro.transport.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class MessageCodecTest {
  private static RemoteRegion region(SplittableRandom random) {
    return new RemoteRegion(
        random.nextLong(), random.nextLong(), random.nextInt(1, Integer.MAX_VALUE));
  }

  private static Message message(SplittableRandom random) {
    int maps =
        random.nextBoolean() ? Message.Lookup.MAX_MAPS : random.nextInt(Message.Lookup.MAX_MAPS);
    int spans =
        random.nextBoolean() ? Message.Pack.MAX_SPANS : random.nextInt(Message.Pack.MAX_SPANS);
    return switch (random.nextInt(8)) {
      case 0 ->
          new Message.Lookup(
              random.nextInt(),
              random.ints(random.nextInt(Message.Lookup.MAX_RELEASED + 1)).toArray(),
              random.longs(maps).toArray());
      case 1 -> {
        List<Message.Pack> packs = new ArrayList<>();
        for (int room = Message.Ring.MAX_WEIGHT, own = spans;
            own + 2 <= room;
            own = random.nextInt(9)) {
          packs.add(
              new Message.Pack(
                  random.nextInt(),
                  random.nextBoolean(),
                  region(random),
                  random.longs(own).toArray(),
                  random.longs(own, 0, Long.MAX_VALUE).toArray(),
                  random.ints(own, 1, Integer.MAX_VALUE).toArray()));
          room -= own + 2;
        }
        yield new Message.Ring(packs);
      }
      case 2 ->
          new Message.Found(
              random.nextLong(),
              random.nextLong(),
              random.nextInt(),
              random
                  .ints(maps, 0, 30)
                  .<OutputDescriptor>mapToObj(
                      kind ->
                          kind < 2
                              ? List.of(OutputDescriptor.Unregistered.values()).get(kind)
                              : new OutputDescriptor.Registered(
                                  region(random),
                                  region(random),
                                  random.nextLong(),
                                  random.nextLong()))
                  .toList());
      case 3 -> new Message.Written(random.nextLong(), random.longs(spans).toArray());
      case 4 ->
          new Message.Verify(
              random.nextInt(), random.nextLong(), random.nextInt(), random.nextInt());
      case 5 -> new Message.Verified(random.nextLong());
      case 6 -> new Message.Close();
      default ->
          new Message.Refused(
              random.nextLong(),
              List.of(Message.Blame.values()).get(random.nextInt(3)),
              "é".repeat(random.nextInt(400)));
    };
  }

  @Test
  void everyMessageFitsTheTransportAndSurvives() throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < 300; i++) {
      MessageCodec.Envelope sent = new MessageCodec.Envelope(random.nextLong(), message(random));
      byte[] bytes = MessageCodec.encode(sent.callId(), sent.message());
      assertThat(bytes.length).isLessThanOrEqualTo(Connection.MAX_MESSAGE_BYTES);
      assertThat(MessageCodec.decode(bytes)).usingRecursiveComparison().isEqualTo(sent);
    }
  }

  @Test
  void damagedBytesDecodeOrAreRefusedAndNothingElse() {
    SplittableRandom random = new SplittableRandom(2);
    for (int i = 0; i < 20_000; i++) {
      byte[] whole = MessageCodec.encode(i, message(random));
      byte[] cut = Arrays.copyOf(whole, random.nextInt(whole.length));
      assertThatThrownBy(() -> MessageCodec.decode(cut)).isInstanceOf(IOException.class);
      whole[random.nextInt(Math.min(whole.length, 48))] = (byte) random.nextInt();
      assertThat(catchThrowable(() -> MessageCodec.decode(whole)))
          .matches(failure -> failure == null || failure instanceof IOException);
    }
  }

  @Test
  void anIndexEntryIsStampedForOneOutputPartitionAndGenerationOnly() {
    SplittableRandom random = new SplittableRandom(3);
    ByteBuffer entry = ByteBuffer.allocate(IndexEntry.BYTES);
    for (int i = 0; i < 2000; i++) {
      long identity = IndexEntry.identity(i, i + 1, i + 2);
      IndexEntry.write(entry, 0, identity, i, random.nextLong(), random.nextInt());
      assertThat(IndexEntry.isStamped(entry, 0, identity, i)).isTrue();
      assertThat(IndexEntry.isStamped(entry, 0, identity, i + 1)).isFalse();
      for (long other :
          new long[] {
            IndexEntry.identity(i + 1, i + 1, i + 2),
            IndexEntry.identity(i, i, i + 2),
            IndexEntry.identity(i, i + 1, i + 3)
          }) {
        assertThat(IndexEntry.isStamped(entry, 0, other, i)).isFalse();
      }
      int at = random.nextInt(IndexEntry.BYTES);
      entry.put(at, (byte) (entry.get(at) ^ 1 << random.nextInt(8)));
      assertThat(IndexEntry.isStamped(entry, 0, identity, i)).isFalse();
    }
  }
}
