package io.faro.sql.rule;

import io.faro.sql.conf.SqlSettings;
import io.faro.sql.estimate.Estimates;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.plan.PlanNode;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.execution.SparkPlan;

/** Passes a plan through some rules in their order, at each of the steps of {@link SqlRule}. */
public record Pipeline(List<GuardedRule> rules, SparkContext context) {
  /** Spark repeats its last rules until they change nothing. */
  private static final ThreadLocal<Reference<LogicalPlan>> LAST_RESULT =
      ThreadLocal.withInitial(() -> new WeakReference<>(null));

  /** For the steps that finish a rule's work, which run even if it has been switched off since. */
  public <P> P throughAll(P plan, BiFunction<SqlRule, P, P> step) {
    for (GuardedRule each : rules) {
      P input = plan;
      plan = each.run(rule -> step.apply(rule, input)).orElse(input);
    }
    return plan;
  }

  /** Takes out what Spark's optimizer must not see of the rules' earlier work. */
  public LogicalPlan undo(LogicalPlan plan) {
    Guard.COMMON.attempt(() -> AggregateInput.clear(plan));
    return throughAll(plan, SqlRule::undo);
  }

  public LogicalPlan optimize(LogicalPlan plan) {
    // A subquery is optimised by itself first, but its twins are seen only from the whole query.
    if (plan instanceof Subquery || plan.isStreaming() || isLastResult(plan)) {
      return plan;
    }
    List<GuardedRule> wanted =
        rules.stream()
            .filter(each -> each.run(rule -> plan.containsPattern(rule.pattern())).orElse(false))
            .filter(each -> each.setting().isOn(plan.conf()))
            .toList();
    if (wanted.isEmpty()) {
      return plan;
    }
    // Outside the guards, because a wrong setting is the user's to see.
    SqlSettings.check(plan.conf());
    return Guard.COMMON.run(() -> optimize(plan, wanted)).orElse(plan);
  }

  @SuppressWarnings("ReferenceEquality")
  private LogicalPlan optimize(LogicalPlan plan, List<GuardedRule> wanted) {
    Decisions decisions = new Decisions();
    Estimates estimates = new Estimates();
    PlanNode query = new PlanNode(undo(plan), null);
    for (GuardedRule each : wanted) {
      PlanNode input = query;
      Planning planning = new Planning(each.setting(), context, decisions, estimates);
      Optional<LogicalPlan> rewritten = each.run(rule -> rule.optimize(input, planning));
      if (rewritten.isEmpty()) {
        decisions.fail(each.setting());
      } else if (rewritten.get() != input.plan) {
        query = new PlanNode(rewritten.get(), null);
      }
    }
    LogicalPlan result = query.plan;
    decisions.attachTo(result);
    LAST_RESULT.set(new WeakReference<>(result.fastEquals(plan) ? null : result));
    return result;
  }

  private static boolean isLastResult(LogicalPlan plan) {
    LogicalPlan last = LAST_RESULT.get().get();
    return last != null && plan.fastEquals(last);
  }

  public SparkPlan beforeStage(SparkPlan plan) {

    SparkPlan result = throughAll(plan, SqlRule::plan);
    for (GuardedRule each : rules) {
      SparkPlan input = result;
      Stage stage = new Stage(each.setting(), context);
      result = each.run(rule -> rule.beforeStage(input, stage)).orElse(input);
    }
    return result;
  }
}
