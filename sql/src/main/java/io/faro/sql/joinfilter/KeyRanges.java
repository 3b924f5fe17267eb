package io.faro.sql.joinfilter;

import io.faro.spark.compat.SparkInternals;
import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeyProbe;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ScalarSubquery;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.LongType;

/**
 * Gives a filter's least and greatest key to the Parquet scan below it, which then skips row groups
 * and pages. Spark 4 waits for a subquery in a scan's conditions.
 */
final class KeyRanges {
  /**
   * Spark converts a date for Parquet, which fails far from our calendar. So a range says nothing
   * about dates outside these.
   */
  private static final int FIRST_DAY = (int) LocalDate.of(1900, 1, 1).toEpochDay();

  private static final int LAST_DAY = (int) LocalDate.of(9999, 12, 31).toEpochDay();

  private KeyRanges() {}

  /**
   * Without adaptive execution, Spark looks for equal subqueries only later, and would miss these.
   */
  static SparkPlan in(SparkPlan stage) {
    return SparkInternals.isAtLeastSpark4()
            && stage.conf().adaptiveExecutionEnabled()
            && stage.containsPattern(TreePattern.PLAN_EXPRESSION())
        ? below(List.of(), stage)
        : stage;
  }

  private static SparkPlan below(List<MayJoin> tests, SparkPlan plan) {
    if (plan instanceof FileSourceScanExec scan
        && scan.relation().fileFormat() instanceof ParquetFileFormat) {
      // A row group that has a null could not be skipped if nulls might join.
      return scan.mapExpressions(
          condition ->
              condition instanceof IsNotNull present
                      && !FileTables.readsOnlyPartitions(present, scan.relation())
                  ? tests.stream()
                      .filter(test -> test.key().semanticEquals(present.child()))
                      .map(KeyRanges::rangeOf)
                      .reduce(condition, And::new)
                  : condition);
    }
    List<MayJoin> passed =
        new ArrayList<>(
            plan instanceof FilterExec || plan instanceof FaroJoinFilterExec ? tests : List.of());
    if (plan instanceof FaroJoinFilterExec
        && Trees.expressions(plan).get(0) instanceof MayJoin test
        && hasRange(test)) {
      passed.add(test);
    }
    return plan.mapChildren(child -> below(passed, child));
  }

  private static boolean hasRange(MayJoin test) {
    return test.mode() != KeyProbe.Mode.KEEPS_A_ROW
        && test.key() instanceof Attribute key
        && List.of(DataTypes.IntegerType, DataTypes.LongType, DataTypes.DateType)
            .contains(key.dataType());
  }

  private static Expression rangeOf(MayJoin test) {
    Expression key = test.key();
    boolean isDate = key.dataType() instanceof DateType;
    boolean isLong = key.dataType() instanceof LongType;
    long first = isLong ? Long.MIN_VALUE : isDate ? FIRST_DAY : Integer.MIN_VALUE;
    long last = isLong ? Long.MAX_VALUE : isDate ? LAST_DAY : Integer.MAX_VALUE;
    Function<Boolean, Expression> bound =
        isUpper ->
            new ScalarSubquery(
                new KeyBoundExec(new KeyBoundExec.Bound(test, isUpper, first, last)),
                NamedExpression$.MODULE$.newExprId());
    Expression range =
        new And(
            new GreaterThanOrEqual(key, bound.apply(false)),
            new LessThanOrEqual(key, bound.apply(true)));
    return isDate
        ? new Or(
            range,
            new Or(
                new LessThan(key, new Literal(FIRST_DAY, key.dataType())),
                new GreaterThan(key, new Literal(LAST_DAY, key.dataType()))))
        : range;
  }
}
