package io.faro.sql.compat;

import io.faro.spark.compat.SparkInternals;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeBlock;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.FalseLiteral$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.DataType;
import scala.Option;

/** Makes Spark's own logical nodes and expressions. */
public final class Nodes {
  private static final long HASH_SEED = 42;

  private Nodes() {}

  public static LogicalPlan project(List<? extends Expression> columns, LogicalPlan child) {
    return Reflection.create(Project.class, columns, child);
  }

  /** The child itself if there is no condition. */
  public static LogicalPlan filter(List<Expression> conditions, LogicalPlan child) {
    return conditions.stream()
        .reduce(And::new)
        .<LogicalPlan>map(all -> new Filter(all, child))
        .orElse(child);
  }

  public static LogicalPlan union(List<LogicalPlan> children) {
    return children.size() == 1 ? children.get(0) : Reflection.create(Union.class, children);
  }

  public static Alias alias(Expression value, String name) {
    return Reflection.create(
        Alias.class,
        value,
        name,
        NamedExpression$.MODULE$.newExprId(),
        List.of(),
        Option.empty(),
        List.of());
  }

  /** A subquery for one value that is aggregated over all rows of a plan. */
  public static ScalarSubquery aggregateSubquery(Expression value, String name, LogicalPlan input) {
    return Reflection.create(
        ScalarSubquery.class, aggregate(List.of(), List.of(alias(value, name)), input));
  }

  public static Expression hash(List<Expression> values) {
    return Reflection.create(XxHash64.class, values, HASH_SEED);
  }

  /** Generated code that leaves a boolean, which is never null, in the result's variable. */
  public static ExprCode condition(String code, ExprCode result) {
    return new ExprCode(
        Reflection.create(CodeBlock.class, List.of(code), List.of()),
        FalseLiteral$.MODULE$,
        result.value());
  }

  /** The results are columns or aliases. */
  public static LogicalPlan aggregate(
      List<? extends Expression> keys, List<? extends Expression> results, LogicalPlan child) {
    return Reflection.create(Aggregate.class, keys, results, child);
  }

  public static LogicalPlan expand(
      List<List<Expression>> projections, List<Attribute> columns, LogicalPlan child) {
    return Reflection.create(Expand.class, projections, columns, child);
  }

  public static Expression coalesce(Expression value, Expression otherwise) {
    return Reflection.create(Coalesce.class, List.of(value, otherwise));
  }

  public static Literal literal(Object value) {
    return Literal$.MODULE$.apply(value);
  }

  public static Expression cast(Expression value, DataType type) {
    return value.dataType().equals(type) ? value : new Cast(value, type, Option.empty());
  }

  public static AggregateFunction count(Expression value) {
    return Reflection.create(Count.class, List.of(value));
  }

  /** What an average gives for a sum and a count, with Spark's own rounding. */
  public static Expression averageOf(Average average, Expression sum, Expression count) {
    return Trees.replace(
        average.evaluateExpression(),
        part ->
            part instanceof Attribute buffer
                ? Optional.of(buffer.exprId().equals(average.sum().exprId()) ? sum : count)
                : Optional.empty());
  }

  /**
   * Spark's own subquery for one key of a join's broadcast side. Spark makes it {@code true} unless
   * the join does broadcast that very plan.
   */
  public static SubqueryExpression keysOfBroadcast(
      Expression probed, LogicalPlan built, List<Expression> builtKeys, int key) {
    return Reflection.create(
        DynamicPruningSubquery.class,
        probed,
        built,
        builtKeys,
        SparkInternals.isAtLeastSpark4() ? List.of(key) : key,
        true);
  }

  /** The rows whose value is in the one column of a small plan. */
  public static LogicalPlan broadcastSemiJoin(
      LogicalPlan rows, Expression value, LogicalPlan small) {
    // The same table may stand on both sides.
    Alias partner = alias(Trees.output(small).get(0), "partner");
    return new Join(
        rows,
        project(List.of(partner), small),
        LeftSemi$.MODULE$,
        Option.apply(new EqualTo(value, partner.toAttribute())),
        new JoinHint(Option.empty(), Option.apply(new HintInfo(Option.apply(BROADCAST$.MODULE$)))));
  }

  /** Generated code that declares and sets both of the result's variables. */
  public static ExprCode code(String code, ExprCode result) {
    return new ExprCode(
        Reflection.create(CodeBlock.class, List.of(code), List.of()),
        result.isNull(),
        result.value());
  }

  public static Expression nullUnless(Expression condition, Expression value) {
    return new If(condition, value, new Literal(null, value.dataType()));
  }

  /** Bytes in the order of a string's collation, which Spark 3.5 does not have. */
  public static Expression collationKey(Expression text) {
    try {
      return (Expression)
          Reflection.create(
              Class.forName("org.apache.spark.sql.catalyst.expressions.CollationKey"), text);
    } catch (ClassNotFoundException e) {
      throw new LinkageError("This Spark has collations, but no keys for them", e);
    }
  }
}
