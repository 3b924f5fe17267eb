package io.faro.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DeviceKeysTest {
  private static final int SLOTS = 64;

  @Test
  void anEntryAnswersOnlyItsOwnKeyUntilItIsRemoved() throws IOException {
    Random random = new Random(5);
    ByteBuffer table = ByteBuffer.allocate(SLOTS * DeviceKeys.ENTRY_BYTES);
    DeviceKeys.Location start = new DeviceKeys.Location(1, 0, 0);
    for (int i = 0; i < 2000; i++) {
      int device = random.nextInt(DeviceKeys.MAX_DEVICE + 1);
      long key = DeviceKeys.key(random.nextInt(SLOTS), device, random.nextInt());
      int rkey = random.nextInt();
      int at = (int) start.addressOfEntry(key);
      DeviceKeys.put(table, key, rkey);
      assertThat(DeviceKeys.deviceOf(key)).isEqualTo(device);
      assertThat(DeviceKeys.rkeyIn(table, at, key)).isEqualTo(rkey);
      assertThatThrownBy(() -> DeviceKeys.rkeyIn(table, at, key ^ 1))
          .isInstanceOf(IOException.class);
      DeviceKeys.remove(table, key);
      assertThatThrownBy(() -> DeviceKeys.rkeyIn(table, at, key)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aKeyOfTheConnectionsOwnDeviceNeedsNoTable() throws IOException {
    DeviceKeys.Location table = new DeviceKeys.Location(DeviceKeys.MAX_DEVICE, -8, -9);
    PeerKeys keys = new PeerKeys(DeviceKeys.Location.readFrom(table.toBytes(), 0));
    assertThat(keys.table()).isEqualTo(table);
    assertThat(keys.rkeyOf(DeviceKeys.key(DeviceKeys.MAX_SLOTS - 1, DeviceKeys.MAX_DEVICE, -7)))
        .isEqualTo(-7);
    assertThat(keys.knows(DeviceKeys.key(0, 1, -7))).isFalse();
  }
}
