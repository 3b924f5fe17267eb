import io.faro.moe.Device;
import io.faro.moe.DeviceBuffer;
import io.faro.moe.DeviceStream;
import io.faro.moe.Dispatched;
import io.faro.moe.ElementType;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeOptions;
import io.faro.moe.Rendezvous;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Two ranks as threads, without Spark. The argument "cuda" puts both on GPU 0. */
final class TwoRanks {
  // 2 ranks, 4 experts, top-2, 3 values a token, and up to 16 tokens a batch.
  private static final MoeConfig CONFIG = MoeConfig.of(2, 4, 2, 3, 16, ElementType.FP32);

  private TwoRanks() {}

  public static void main(String[] args) {
    Device device = Arrays.asList(args).contains("cuda") ? Device.cuda(0) : Device.cpu();
    for (Rendezvous rendezvous : Rendezvous.inProcess(CONFIG.ranks())) {
      new Thread(() -> run(device, rendezvous)).start();
    }
  }

  private static void run(Device device, Rendezvous rendezvous) {
    try (MoeContext moe = MoeContext.open(CONFIG, device, rendezvous, MoeOptions.DEFAULTS)) {
      DeviceStream stream = moe.newStream();
      DeviceBuffer token = moe.allocate(12);
      DeviceBuffer experts = moe.allocate(8);
      DeviceBuffer weights = moe.allocate(8);
      token.write(ElementType.FP32.encode(1, 2, 3), stream);
      experts.write(
          ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putInt(0, 1).putInt(4, 3), stream);
      weights.write(ElementType.FP32.encode(0.5f, 0.25f), stream);

      Dispatched batch = moe.dispatch(token, experts, weights, 1, stream);
      int[] counts = batch.counts();
      // Experts would now turn batch.rows() into batch.outputs(). These leave them as they are.
      moe.combine(batch, token, stream);

      float[] output = ElementType.FP32.decode(token.read(stream));
      System.out.println(
          "rank %d on %s: rows by expert %s, output %s"
              .formatted(
                  moe.rank(), moe.backend(), Arrays.toString(counts), Arrays.toString(output)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
