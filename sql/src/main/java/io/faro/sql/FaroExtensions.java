package io.faro.sql;

import io.faro.spark.compat.SparkLinkage;
import io.faro.spark.metrics.SqlNames;
import io.faro.sql.compat.BaseStrategy;
import io.faro.sql.compat.Sessions;
import io.faro.sql.conf.CheckSessionSettings;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.plan.AggregateInput;
import io.faro.sql.rule.Decisions;
import io.faro.sql.rule.Guard;
import io.faro.sql.rule.Pipeline;
import io.faro.sql.rule.RuleGauges;
import io.faro.sql.rule.SqlRule;
import io.faro.sql.sizes.KeepUnfilteredSizes;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Adds the rules to a session. Faro's shuffle manager lists it in {@code spark.sql.extensions}. */
public final class FaroExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  private static final Logger LOG = LoggerFactory.getLogger(FaroExtensions.class);

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    try {
      CheckSessionSettings.declareFixedSettings();
      extensions.injectPlanNormalizationRule(
          session -> new CheckSessionSettings(session.sparkContext().conf()));
      SqlSettings.otherEngine(SparkEnv.get().conf())
          .ifPresentOrElse(
              engine ->
                  LOG.warn("Faro's SQL rules stand aside, because {} plans the queries", engine),
              () -> inject(extensions));
    } catch (LinkageError e) {
      LOG.warn("Faro's SQL rules stand aside: {}", SparkLinkage.describe(e));
    }
    return BoxedUnit.UNIT;
  }

  /** The hooks that only finish a rule's work come first, so that they are there if the last is. */
  private static void inject(SparkSessionExtensions extensions) {
    extensions.injectPlannerStrategy(PlanAggregates::new);
    extensions.injectColumnar(session -> new BeforeEachStage(session.sparkContext()));
    extensions.injectQueryStagePrepRule(
        session -> new Hook<>(plan -> afterPlanning(plan, session.sparkContext())));
    extensions.injectRuntimeOptimizerRule(
        session ->
            new Hook<>(plan -> Guard.COMMON.run(() -> KeepUnfilteredSizes.in(plan)).orElse(plan)));
    extensions.injectPlanNormalizationRule(
        session -> new Hook<>(plan -> beforeOptimizer(plan, session)));
  }

  private static Pipeline pipeline(SparkContext context) {
    return new Pipeline(Rules.ALL, context);
  }

  /** Users may replace the optimizer's last rules at any time, so each query adds Faro's. */
  private static LogicalPlan beforeOptimizer(LogicalPlan plan, SparkSession session) {
    Pipeline pipeline = pipeline(session.sparkContext());
    Guard.COMMON.attempt(() -> Sessions.optimizeLastWith(session, new Hook<>(pipeline::optimize)));
    return pipeline.undo(plan);
  }

  /** Adaptive execution calls this with all that is left of the query. */
  private static SparkPlan afterPlanning(SparkPlan plan, SparkContext context) {
    SparkPlan planned = pipeline(context).throughAll(plan, SqlRule::plan);
    // A query that is only explained has no id.
    return context.getLocalProperty(SqlNames.QUERY_PROPERTY) == null
        ? planned
        : published(planned, context);
  }

  private static SparkPlan published(SparkPlan plan, SparkContext context) {
    Guard.COMMON.attempt(() -> Decisions.publishFor(plan, context));
    return plan;
  }

  private static final class Hook<P extends TreeNode<?>> extends Rule<P> {
    private final UnaryOperator<P> step;

    Hook(UnaryOperator<P> step) {
      this.step = step;
    }

    @Override
    public P apply(P plan) {
      return step.apply(plan);
    }
  }

  private static final class PlanAggregates extends BaseStrategy {
    private final SparkSession session;

    PlanAggregates(SparkSession session) {
      this.session = session;
    }

    @Override
    protected Optional<SparkPlan> plan(LogicalPlan node) {
      return AggregateInput.of(node)
          .flatMap(input -> Guard.COMMON.run(() -> input.plan(node, session)));
    }
  }

  /** Spark's only hook that sees each stage as it will run, with or without adaptive execution. */
  private static final class BeforeEachStage extends ColumnarRule {
    private final SparkContext context;

    BeforeEachStage(SparkContext context) {
      this.context = context;
      Guard.COMMON.attempt(() -> RuleGauges.of(context));
    }

    @Override
    public Rule<SparkPlan> preColumnarTransitions() {
      return new Hook<>(stage -> published(pipeline(context).beforeStage(stage), context));
    }
  }
}
