package io.faro.soak.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.soak.shuffle.Verdict.Finding;
import io.faro.soak.shuffle.job.Job;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JudgeTest {
  private static final Attempt FINE = passed("x", 1, 700);

  /** Each side gives its attempts in order, and then the last one again and again. */
  private static final class Script implements JobRunners {
    final List<Attempt> stock;
    final List<Attempt> faro;
    final List<Limits> faroLimits = new ArrayList<>();
    int stockRuns;
    int restarts;

    Script(List<Attempt> stock, List<Attempt> faro) {
      this.stock = stock;
      this.faro = faro;
    }

    @Override
    public Attempt stock(long seed, Limits limits, Duration patience) {
      return stock.get(Math.min(++stockRuns, stock.size()) - 1);
    }

    @Override
    public Attempt faro(long seed, Limits limits, Duration patience) {
      faroLimits.add(limits);
      return faro.get(Math.min(faroLimits.size(), faro.size()) - 1);
    }

    @Override
    public void restart() {
      restarts++;
    }

    List<Verdict.Type> findings(boolean timed) throws IOException {
      return JobComparison.verdict(this, 0, timed).findings().stream().map(Finding::type).toList();
    }
  }

  private static Attempt passed(String answer, double seconds, long rssMb) {
    return new Attempt(Attempt.End.PASSED, answer, seconds, rssMb, Map.of());
  }

  private static List<Verdict.Type> findings(Attempt stock, Attempt... faro) throws IOException {
    return new Script(List.of(stock), List.of(faro)).findings(true);
  }

  @Test
  void aFailureOrHangOfFaroAloneIsAFinding() throws IOException {
    assertThat(findings(FINE, FINE)).isEmpty();
    assertThat(findings(FINE, Attempt.failed("100% lost"))).containsExactly(Verdict.Type.FAILURE);
    assertThat(findings(FINE, Attempt.hung(60))).containsExactly(Verdict.Type.HANG);
  }

  @Test
  void anotherAnswerIsAFindingUnlessStockDisagreesWithItself() throws IOException {
    Attempt other = passed("y", 1, 700);
    assertThat(findings(FINE, other)).containsExactly(Verdict.Type.WRONG_ANSWER);
    Verdict verdict =
        JobComparison.verdict(
            new Script(List.of(FINE, passed("z", 1, 700)), List.of(other)), 0, true);
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.unstable()).isTrue();
  }

  @Test
  void rssIsAFindingAboveTheContainerWhereStockIsWithin() throws IOException {
    assertThat(findings(FINE, passed("x", 1, 896))).isEmpty();
    assertThat(findings(passed("x", 1, 897), passed("x", 1, 2000))).isEmpty();
    Script script = new Script(List.of(FINE), List.of(passed("x", 1, 897)));
    assertThat(script.findings(true)).containsExactly(Verdict.Type.RSS);
    assertThat(script.restarts).isOne();
    assertThat(new Limits(512, 128, 1024).containerMb()).isEqualTo(1024);
  }

  @Test
  void aCloseCallOnRssIsRepeatedOnceInNewProcesses() throws IOException {
    Attempt stock = passed("x", 1, 880);
    assertThat(findings(stock, passed("x", 1, 900), passed("x", 1, 890))).isEmpty();
    assertThat(findings(stock, passed("x", 1, 900))).containsExactly(Verdict.Type.RSS);
    assertThat(findings(stock, passed("x", 1, 920), FINE)).containsExactly(Verdict.Type.RSS);
  }

  @Test
  void timeIsAFindingOnlyIfTheBestOfSeveralRunsIsSlow() throws IOException {
    Attempt slow = passed("x", 1.6, 700);
    assertThat(findings(FINE, slow)).containsExactly(Verdict.Type.SLOW);
    assertThat(findings(FINE, slow, slow, slow, FINE)).isEmpty();
    assertThat(findings(FINE, passed("x", 1.5, 700))).isEmpty();
    assertThat(findings(passed("x", 0.02, 700), passed("x", 0.06, 700))).isEmpty();
    assertThat(new Script(List.of(FINE), List.of(slow)).findings(false)).isEmpty();
  }

  @Test
  void aFailureInARepeatIsAFindingToo() throws IOException {
    assertThat(findings(FINE, passed("x", 2, 700), Attempt.failed("lost")))
        .containsExactly(Verdict.Type.FAILURE);
  }

  @Test
  void faroGetsTheLimitsThatStockNeeded() throws IOException {
    Script script =
        new Script(
            List.of(Attempt.hung(120), Attempt.failed("(Too many open files)"), FINE),
            List.of(FINE));
    assertThat(script.findings(true)).isEmpty();
    assertThat(script.faroLimits).containsExactly(new Limits(640, 0, 2048));
  }

  @Test
  void aJobThatStockNeverPassesIsNotCounted() throws IOException {
    Script script = new Script(List.of(Attempt.failed("lost")), List.of(FINE));
    Totals totals = new Totals();
    totals.add(0, Job.of(0), JobComparison.verdict(script, 0, true));
    assertThat(script.stockRuns).isEqualTo(4);
    assertThat(script.faroLimits).isEmpty();
    assertThat(totals.summary(0)).contains("not counted: seeds [0]", "0 jobs against stock Spark");
  }
}
