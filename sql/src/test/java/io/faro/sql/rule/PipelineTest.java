package io.faro.sql.rule;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.sql.LocalSession;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.plan.PlanNode;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What every rule can count on, shown with made-up ones. */
class PipelineTest extends LocalSession {
  private static final String JOINS =
      "select * from range(9) a join range(8) b using (id) join range(7) c using (id)";

  private final AtomicInteger calls = new AtomicInteger();

  private GuardedRule rule(RuleSetting setting, Function<PlanNode, Outcome<LogicalPlan>> rewrite) {
    return new GuardedRule(
        setting,
        () ->
            new NodeRule() {
              @Override
              public scala.Enumeration.Value pattern() {
                return TreePattern.JOIN();
              }

              @Override
              protected boolean matches(PlanNode node) {
                return node.plan instanceof Join;
              }

              @Override
              protected String subject(PlanNode node) {
                return "mark";
              }

              @Override
              protected Outcome<LogicalPlan> rewrite(
                  PlanNode node, List<PlanNode> twins, Planning planning) {
                calls.incrementAndGet();
                return rewrite.apply(node);
              }
            });
  }

  private static Outcome<LogicalPlan> marked(PlanNode join) {
    return Outcome.fired(new Repartition(1, false, join.plan), "it is a join");
  }

  private LogicalPlan sparksPlan(String sql) {
    return withoutRules(sql).query().optimizedPlan();
  }

  private static long marks(LogicalPlan plan) {
    return Trees.descendants(plan).stream().filter(Repartition.class::isInstance).count();
  }

  private Pipeline pipeline(GuardedRule... rules) {
    return new Pipeline(List.of(rules), spark.sparkContext());
  }

  @Test
  void nestedRewritesAreAllMadeAndOnlyOnce() {
    Pipeline pipeline = pipeline(rule(RuleSetting.SHARED_SHUFFLES, PipelineTest::marked));
    assertThat(marks(pipeline.optimize(pipeline.optimize(sparksPlan(JOINS))))).isEqualTo(2);
  }

  @Test
  void twinsAreRewrittenTogetherOrNotAtAll() {
    view("both", "select id from range(9) a join range(8) b using (id)");
    LogicalPlan twins = sparksPlan("select * from both union all select * from both");
    assertThat(
            marks(
                pipeline(rule(RuleSetting.SHARED_SHUFFLES, PipelineTest::marked)).optimize(twins)))
        .isEqualTo(2);
    calls.set(0);
    LogicalPlan result =
        pipeline(
                rule(
                    RuleSetting.SHARED_SHUFFLES,
                    join -> calls.get() == 1 ? marked(join) : Outcome.declined("it is the second")))
            .optimize(twins);
    assertThat(marks(result)).isZero();
    assertThat(Decisions.of(result).orElseThrow().sentences(RuleSetting.SHARED_SHUFFLES))
        .containsExactly("No mark: it is the second.");
  }

  @ParameterizedTest
  @CsvSource({"true,1", "false,2"})
  void aRuleThatFailsStandsAsideAlone(boolean cannotLink, int tries) {
    Pipeline pipeline =
        pipeline(
            rule(
                RuleSetting.JOIN_FILTERS,
                join -> {
                  if (cannotLink) {
                    throw new NoSuchMethodError("a test's");
                  }
                  throw new IllegalStateException("a test's");
                }),
            rule(RuleSetting.SHARED_SHUFFLES, PipelineTest::marked));
    LogicalPlan first = pipeline.optimize(sparksPlan(JOINS));
    assertThat(Decisions.of(first).orElseThrow().sentences(RuleSetting.JOIN_FILTERS))
        .singleElement()
        .asString()
        .contains("the rule has failed");
    assertThat(List.of(first, pipeline.optimize(sparksPlan(JOINS))))
        .allMatch(plan -> marks(plan) == 2);
    assertThat(calls).hasValue(tries + 4);
    failuresBefore += tries;
  }
}
