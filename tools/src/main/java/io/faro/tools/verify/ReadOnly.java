package io.faro.tools.verify;

import io.faro.tools.report.Terminal;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.PersistedView$;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.command.CreateFunctionCommand;
import org.apache.spark.sql.execution.command.CreateViewCommand;
import org.apache.spark.sql.internal.VariableSubstitution;

/** Admits the statements that cannot write: queries, and those that change only the session. */
final class ReadOnly {
  enum Kind {
    QUERY,
    SETTING,
    /** It needs tables or variables. */
    DEFINITION
  }

  /** By name, since not every version of Spark has all. */
  private static final Set<String> DEFINITIONS =
      Set.of(
          "CreateTempViewUsing",
          "SetCatalogAndNamespace",
          "SetCatalogCommand",
          "SetNamespaceCommand",
          "AddJarsCommand",
          "CreateVariable",
          "SetVariable");

  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(?:\\w+:)?(\\S+?)}");

  private ReadOnly() {}

  /**
   * Throws for any other statement. Settings can change what a text means, so it takes the session.
   */
  static Kind kindOf(SqlStatement statement, SparkSession spark) {
    SparkSession.setActiveSession(spark); // The parser takes its variables from that one.
    checkVariables(statement, spark);
    LogicalPlan plan;
    try {
      plan = spark.sessionState().sqlParser().parsePlan(statement.text());
    } catch (ParseException e) {
      throw new IllegalArgumentException(statement.place() + ": " + Terminal.describe(e), e);
    }
    String type = plan.getClass().getSimpleName();
    if (type.equals("SetCommand") || type.equals("ResetCommand")) {
      return Kind.SETTING;
    } else if (DEFINITIONS.contains(type)
        || (plan instanceof CreateViewCommand view && !(view.viewType() instanceof PersistedView$))
        || (plan instanceof CreateFunctionCommand function && function.isTemp())
        || (type.equals("CreateSQLFunctionCommand") && isTemporary(plan))) {
      return Kind.DEFINITION;
    } else if (isQuery(statement.text(), spark)) {
      return Kind.QUERY;
    }
    throw new IllegalArgumentException(
        statement.place()
            + " could write or is no query, so it is refused. Keep only queries, SET, USE and CREATE TEMPORARY VIEW."
            + " Of an INSERT or a CREATE TABLE AS, keep the SELECT");
  }

  /**
   * Only a query may stand in parentheses. A plan would not show it, since IDENTIFIER hides an
   * insert.
   */
  private static boolean isQuery(String text, SparkSession spark) {
    try {
      var unused = spark.sessionState().sqlParser().parsePlan("(" + text + ")");
      return true;
    } catch (ParseException e) {
      return false;
    }
  }

  private static boolean isTemporary(LogicalPlan function) {
    try {
      return (Boolean) MethodUtils.invokeMethod(function, "isTemp");
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  /**
   * Spark takes a variable that is not set for an empty text, and the query may then find nothing.
   */
  private static void checkVariables(SqlStatement statement, SparkSession spark) {
    for (MatchResult variable : VARIABLE.matcher(statement.text()).results().toList()) {
      if (new VariableSubstitution().substitute(variable.group()).isEmpty()
          && !spark.sessionState().conf().contains(variable.group(1))) {
        throw new IllegalArgumentException(
            "%s: %s is not set. Put 'SET %s=VALUE;' before it"
                .formatted(statement.place(), variable.group(), variable.group(1)));
      }
    }
  }
}
