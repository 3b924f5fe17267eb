package io.faro.sql;

import io.faro.spark.compat.SparkLinkage;
import io.faro.spark.ui.SqlNames;
import io.faro.sql.conf.CheckSessionSettings;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.explain.Decisions;
import io.faro.sql.explain.RuleGauges;
import io.faro.sql.expression.PlanJoinFilters;
import io.faro.sql.filter.KeepUnfilteredSizes;
import io.faro.sql.join.UseHashJoins;
import io.faro.sql.plan.Guard;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Adds the rules to a session. Faro's shuffle manager lists it in {@code spark.sql.extensions}. */
public final class FaroExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  private static final Logger LOG = LoggerFactory.getLogger(FaroExtensions.class);

  /** Spark calls this. */
  public FaroExtensions() {}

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

  /**
   * The rules that only finish another's work come first, so that they are there if that one is.
   */
  private static void inject(SparkSessionExtensions extensions) {
    extensions.injectColumnar(session -> new BeforeEachStage(session.sparkContext()));
    extensions.injectQueryStagePrepRule(session -> new AfterEachPlanning(session.sparkContext()));
    extensions.injectRuntimeOptimizerRule(session -> new KeepUnfilteredSizes());
    extensions.injectPlanNormalizationRule(RestartRules::new);
  }

  /** Adaptive execution calls this with all that is left of the query. */
  private static final class AfterEachPlanning extends Rule<SparkPlan> {
    private final SparkContext context;

    AfterEachPlanning(SparkContext context) {
      this.context = context;
    }

    @Override
    public SparkPlan apply(SparkPlan plan) {
      SparkPlan planned = new PlanJoinFilters().apply(plan);
      // A query that is only explained has no id.
      return context.getLocalProperty(SqlNames.QUERY_PROPERTY) == null
          ? planned
          : published(planned, context);
    }
  }

  private static SparkPlan published(SparkPlan plan, SparkContext context) {
    return Guard.orElse(
        plan,
        () -> {
          Decisions.publishFor(plan, context);
          return plan;
        });
  }

  /** Spark's only hook that sees each stage as it will run, with or without adaptive execution. */
  private static final class BeforeEachStage extends ColumnarRule {
    private final SparkContext context;

    BeforeEachStage(SparkContext context) {
      this.context = context;
      var unused = Guard.orElse(Optional.empty(), () -> Optional.of(RuleGauges.of(context)));
    }

    @Override
    public Rule<SparkPlan> preColumnarTransitions() {
      return new Rule<>() {
        @Override
        public SparkPlan apply(SparkPlan stage) {
          return published(UseHashJoins.in(new PlanJoinFilters().apply(stage), context), context);
        }
      };
    }
  }
}
