package io.faro.moe.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.Fixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whatever is wrong with a checkpoint shows when it is opened, with its cause. */
class CheckpointTest {
  private static final String WEIGHTS = "model.safetensors";

  @TempDir Path folder;

  private void assertRefused(int layer, String cause) {
    assertThatThrownBy(() -> Checkpoint.open(new ModelFiles.Local(folder), layer))
        .hasMessageContainingAll(folder.toString(), cause);
  }

  private void replace(String file, String from, String to) throws IOException {
    String text = Files.readString(folder.resolve(file), StandardCharsets.ISO_8859_1);
    assertThat(text).contains(from);
    Files.writeString(folder.resolve(file), text.replace(from, to), StandardCharsets.ISO_8859_1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "olmoe|config.json|\"olmoe\"|\"llama\"|model_type \"llama\", and Faro knows",
        "olmoe|config.json|\"silu\"|\"gelu\"|only silu",
        "olmoe|config.json|\"hidden_size\": 32|\"hidden_size\": 64|config.json calls for [7, 64]",
        "olmoe|config.json|\"hidden_size\": 32|\"hidden_size\": -1|hidden_size = -1",
        "olmoe|config.json|\"hidden_size\"|\"quantization_config\": {}, \"hidden_size\"|quantised",
        "olmoe|config.json|\"hidden_size\"|hidden_size|JSON is not valid",
        "olmoe|model.safetensors|1.mlp.experts.6.up|1.mlp.experts.6.xx|no tensor model.layers.1.mlp.experts.6.up_proj.weight",
        "olmoe|model.safetensors|BF16|BOOL|the type \"BOOL\"",
        "olmoe|model.safetensors|[7,32]|[9,32]|does not fit the offsets",
        "mixtral|model.safetensors.index.json|model-00003|model-00004|has no model-00004-of-00003.safetensors",
        "mixtral|model.safetensors.index.json|model-00003|../model-00003|outside the folder"
      })
  void aWrongEntryIsNamed(String family, String file, String from, String to, String cause)
      throws IOException {
    Fixture.of(family).copyTo(folder);
    replace(file, from, to);
    assertRefused(Fixture.LAYER, cause);
  }

  @Test
  void aWrongFolderOrLayerIsNamed() throws IOException {
    assertRefused(1, "has no config.json");
    Fixture.of("qwen2_moe").copyTo(folder);
    assertRefused(2, "layers 0 to 1");
    assertRefused(0, "dense");
    Files.writeString(folder.resolve(WEIGHTS), "version 1\noid sha256:0\n");
    assertRefused(1, "git lfs pull");
    Files.delete(folder.resolve(WEIGHTS));
    assertRefused(1, "has no model.safetensors");
  }

  @Test
  void aCutFileOrAHugeHeaderIsNamed() throws IOException {
    byte[] whole = Files.readAllBytes(Fixture.of("olmoe").copyTo(folder).resolve(WEIGHTS));
    for (int length : new int[] {whole.length - 1, 100}) {
      Files.write(folder.resolve(WEIGHTS), Arrays.copyOf(whole, length));
      assertRefused(1, "cut short");
    }
    for (long claimed : new long[] {Json.MAX_BYTES + 1, Long.MAX_VALUE, -1}) {
      ByteBuffer.wrap(whole).order(ByteOrder.LITTLE_ENDIAN).putLong(claimed);
      Files.write(folder.resolve(WEIGHTS), whole);
      assertRefused(1, "the limit is");
    }
  }

  @Test
  void aDamagedHeaderIsRefusedOrGivesOnlyTensorsThatAreInTheFile() throws IOException {
    byte[] whole = Files.readAllBytes(Fixture.of("qwen3_moe").copyTo(folder).resolve(WEIGHTS));
    int headerEnd = 8 + ByteBuffer.wrap(whole).order(ByteOrder.LITTLE_ENDIAN).getInt();
    byte[] alphabet = "0123456789-,.e[]{}\":\\ \0".getBytes(StandardCharsets.US_ASCII);
    SplittableRandom random = new SplittableRandom(1);
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
      byte[] damaged = whole.clone();
      for (int i = random.nextInt(2); i >= 0; i--) {
        damaged[random.nextInt(round % 20 == 0 ? 12 : headerEnd)] =
            round % 5 == 0 ? (byte) random.nextInt() : alphabet[random.nextInt(alphabet.length)];
      }
      Files.write(folder.resolve(WEIGHTS), damaged);
      try {
        for (Checkpoint.Expert expert :
            Checkpoint.open(new ModelFiles.Local(folder), 1).experts()) {
          for (Tensor tensor : List.of(expert.gateAndUp().get(0), expert.down())) {
            assertThat(tensor.offset())
                .isBetween(8L, whole.length - tensor.values() * tensor.type().bytes);
          }
        }
      } catch (IOException e) {
        assertThat(e).hasMessageContaining(folder.toString());
        refused++;
      }
    }
    assertThat(refused).isBetween(1000, 4900);
  }
}
