package io.faro.moe.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CublasTest {
  @Test
  void aLibraryThatIsNewerThanTheDriverIsNotTried() {
    assertThat(Cublas.librariesFor(12_080)).containsExactly("libcublas.so.12");
    assertThat(Cublas.librariesFor(13_000)).containsExactly("libcublas.so.13", "libcublas.so.12");
  }
}
