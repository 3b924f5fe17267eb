package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.Test;

class KeyTableTest {
  private static final int SLOTS = 64;

  @Test
  void anEntryAnswersOnlyItsOwnKeyUntilItIsRemoved() throws IOException {
    Random random = new Random(5);
    ByteBuffer table = ByteBuffer.allocate(SLOTS * KeyTable.ENTRY_BYTES);
    KeyTable.Location start = new KeyTable.Location(1, 0, 0);
    for (int i = 0; i < 2000; i++) {
      int device = random.nextInt(KeyTable.MAX_DEVICE + 1);
      long key = KeyTable.key(random.nextInt(SLOTS), device, random.nextInt());
      int rkey = random.nextInt();
      int at = (int) start.addressOfEntry(key);
      KeyTable.put(table, key, rkey);
      assertThat(KeyTable.deviceOf(key)).isEqualTo(device);
      assertThat(KeyTable.rkeyIn(table, at, key)).isEqualTo(rkey);
      assertThatThrownBy(() -> KeyTable.rkeyIn(table, at, key ^ 1)).isInstanceOf(IOException.class);
      KeyTable.remove(table, key);
      assertThatThrownBy(() -> KeyTable.rkeyIn(table, at, key)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aKeyOfTheConnectionsOwnDeviceNeedsNoTable() throws IOException {
    KeyTable.Location table = new KeyTable.Location(KeyTable.MAX_DEVICE, -8, -9);
    PeerKeys keys = new PeerKeys(KeyTable.Location.readFrom(table.toBytes(), 0));
    assertThat(keys.table()).isEqualTo(table);
    assertThat(keys.rkeyOf(KeyTable.key(KeyTable.MAX_SLOTS - 1, KeyTable.MAX_DEVICE, -7)))
        .isEqualTo(-7);
    assertThat(keys.knows(KeyTable.key(0, 1, -7))).isFalse();
  }
}
