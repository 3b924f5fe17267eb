package io.faro.bench.moe;

import io.faro.moe.DeviceBuffer;
import io.faro.moe.DeviceStream;
import io.faro.moe.Dispatched;
import io.faro.moe.ElementType;
import io.faro.moe.MoeContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A case's buffers on one rank. The experts do nothing and the weights add up to 1, so the output
 * must equal the tokens.
 */
final class Inputs {
  private static final int DISTINCT_ROWS = 509;

  final DeviceStream stream;
  private final MoeContext context;
  private final int count;
  private final DeviceBuffer tokens;
  private final DeviceBuffer ids;
  private final DeviceBuffer weights;
  private final DeviceBuffer output;

  Inputs(MoeContext context, MoeCase shape) throws IOException {
    this.context = context;
    count = shape.tokens();
    stream = context.newStream();
    SplittableRandom random = new SplittableRandom(context.rank());
    float[] values = new float[DISTINCT_ROWS * shape.hidden()];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextFloat(-2, 2);
    }
    DeviceBuffer rows = upload(ElementType.BF16.encode(values));
    tokens = context.allocate(2L * count * shape.hidden());
    for (long at = 0; at < tokens.sizeBytes(); at += rows.sizeBytes()) {
      long length = Math.min(rows.sizeBytes(), tokens.sizeBytes() - at);
      tokens.slice(at, length).copyFrom(rows.slice(0, length), stream);
    }
    float[] shares = new float[count * shape.topK()];
    Arrays.fill(shares, 1f / shape.topK());
    ids = upload(shape.ids(context.rank()));
    weights = upload(ElementType.FP32.encode(shares));
    output = context.allocate(tokens.sizeBytes());
    output.fill((byte) -1, stream);
  }

  private DeviceBuffer upload(ByteBuffer bytes) throws IOException {
    DeviceBuffer buffer = context.allocate(bytes.remaining());
    buffer.write(bytes, stream);
    return buffer;
  }

  Dispatched dispatch() throws IOException {
    return context.dispatch(tokens, ids, weights, count, stream);
  }

  void combine(Dispatched batch) throws IOException {
    context.combine(batch, output, stream);
  }

  void spoilOutput() throws IOException {
    output.fill((byte) -1, stream);
    stream.synchronize();
  }

  void checkOutput() throws IOException {
    int step = 16 << 20;
    for (long at = 0; at < tokens.sizeBytes(); at += step) {
      long length = Math.min(step, tokens.sizeBytes() - at);
      if (!output.slice(at, length).read(stream).equals(tokens.slice(at, length).read(stream))) {
        throw new IOException("Combine gave a wrong output");
      }
    }
  }

  /**
   * With FP8 nothing has written the outputs, so this checks the first row instead: it is some
   * token's.
   */
  void checkFirstRow(Dispatched batch) throws IOException {
    int hidden = context.config().hidden();
    IntBuffer chosen = ids.read(stream).asIntBuffer();
    int entry =
        IntStream.range(0, chosen.limit())
            .boxed()
            .min(Comparator.comparingInt(chosen::get))
            .orElseThrow();
    float[] sent =
        ElementType.BF16.decode(
            tokens
                .slice(2L * hidden * (entry / context.config().topK()), 2L * hidden)
                .read(stream));
    float[] got = ElementType.FP8.decode(batch.rows().slice(0, hidden).read(stream));
    float[] scales =
        ElementType.FP32.decode(batch.scales().slice(0, 4L * ((hidden + 127) / 128)).read(stream));
    if (!IntStream.range(0, hidden)
        .allMatch(
            i -> Math.abs(got[i] * scales[i / 128] - sent[i]) <= Math.abs(sent[i]) / 15 + 1e-4)) {
      throw new IOException("Dispatch gave a wrong FP8 row");
    }
  }
}
