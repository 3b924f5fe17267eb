package io.faro.moe.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.moe.Device;
import io.faro.moe.Fixture;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeModel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
        "olmoe|config.json|\"hidden_size\"|hidden_size|JSON is not valid at line",
        "olmoe|config.json|\"hidden_size\"|\"scoring_func\": \"sigmoid\", \"hidden_size\"|has \"scoring_func\" = \"sigmoid\"",
        "olmoe|config.json|\"hidden_size\"|\"routed_scaling_factor\": 2.5, \"hidden_size\"|has \"routed_scaling_factor\" = 2.5",
        "qwen3_moe|config.json|\"hidden_size\"|\"n_shared_experts\": 1, \"hidden_size\"|has \"n_shared_experts\" = 1",
        "olmoe|config.json|\"hidden_size\": 32|\"hidden_size\": Infinity|has hidden_size = ",
        "olmoe|config.json|\"olmoe\"|\"nemotron_h\", \"limit\": [0.0, Infinity]|model_type \"nemotron_h\"",
        "mixtral|model.safetensors.index.json|\"lm_head.weight\"|\"model.layers.1.block_sparse_moe.gate.bias\"|has the tensor \"model.layers.1.block_sparse_moe.gate.bias\"",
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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"{~ \"a\": 1,~}|line 3, column 1", "{~  // note~ \"a\": 1}|line 2, column 3"})
  void aMistypedConfigIsNotCalledDamaged(String lines, String place) throws IOException {
    Files.writeString(folder.resolve("config.json"), lines.replace('~', '\n'));
    assertThatThrownBy(() -> Checkpoint.open(new ModelFiles.Local(folder), 1))
        .hasMessageContaining(place)
        .hasMessageNotContaining("damaged");
  }

  @Test
  void settingsWithoutEffectAreAccepted() throws IOException {
    Fixture.of("olmoe").copyTo(folder);
    replace(
        "config.json",
        "\"hidden_size\"",
        "\"limit\": Infinity, \"scoring_func\": \"softmax\", \"n_group\": 1, \"n_shared_experts\": 0, \"router_z_loss_coef\": 0.1, \"top_k\": 50, \"hidden_size\"");
    assertThat(Checkpoint.open(new ModelFiles.Local(folder), 1).experts()).hasSize(7);
  }

  @Test
  void loadingOpensEachFileOnce() throws IOException {
    ModelFiles local = new ModelFiles.Local(Fixture.of("olmoe").folder());
    List<String> opened = new ArrayList<>();
    ModelFiles counting =
        new ModelFiles() {
          @Override
          public boolean folderExists() {
            return true;
          }

          @Override
          public long size(String name) throws IOException {
            return local.size(name);
          }

          @Override
          public Reader open(String name) throws IOException {
            opened.add(name);
            return local.open(name);
          }
        };
    MoeModel model = MoeModel.open(counting, 1);
    opened.clear();
    try (MoeContext context = MoeContext.open(model.config(1, 1, model.type()), Device.cpu())) {
      model.load(context).close();
    }
    assertThat(opened).containsExactly(WEIGHTS);
  }

  @Test
  void aWrongFolderOrLayerIsNamed() throws IOException {
    assertThatThrownBy(() -> Checkpoint.open(new ModelFiles.Local(folder.resolve("absent")), 1))
        .hasMessageContaining("no such folder");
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
