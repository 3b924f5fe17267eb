package io.faro.sql.expression;

import io.faro.sql.compat.PinnedFileIndex;
import io.faro.sql.keys.KeyProbe;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;

/** Checks that Faro's nodes fit this build of Spark, before a task is the first to find out. */
public final class OwnNodes {
  private static volatile boolean checked;

  private OwnNodes() {}

  /** Throws a {@link LinkageError} if Spark expects a method that one of them lacks. */
  public static void checkLinkage() {
    if (checked) {
      return;
    }
    for (Class<?> node :
        List.of(
            MayJoin.class,
            CollectKeys.class,
            FaroJoinFilterExec.class,
            FaroKeysExec.class,
            PinnedFileIndex.class)) {
      for (Method method : node.getMethods()) {
        if (Modifier.isAbstract(method.getModifiers())) {
          throw new AbstractMethodError(node.getName() + " lacks " + method);
        }
      }
    }
    var unused =
        new MayJoin(
                Literal$.MODULE$.apply(0L), Literal$.MODULE$.apply(null), KeyProbe.Mode.MAY_PAUSE)
            .genCode(new CodegenContext());
    checked = true;
  }
}
