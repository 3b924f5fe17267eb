package io.faro.spark.compat;

import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils$;
import org.apache.spark.ui.WebUIPage;
import org.jspecify.annotations.Nullable;
import scala.Function0;
import scala.Option;
import scala.xml.Node;
import scala.xml.Unparsed;

/** A tab of Spark's UI, whose servlet API is javax on 3.5 and jakarta on 4.x. */
public final class UiTab extends SparkUITab {
  private static final Method FRAME =
      Arrays.stream(UIUtils$.class.getMethods())
          .filter(method -> method.getName().equals("headerSparkPage"))
          .findFirst()
          .orElseThrow();

  /** Makes HTML for the value of the page's one parameter. */
  public interface Content {
    String render(@Nullable String argument);
  }

  private UiTab(SparkUI ui) {
    super(ui, "faro");
  }

  public static void attach(SparkUI ui, String parameter, Content content) {
    UiTab tab = new UiTab(ui);
    tab.attachPage(new Page(tab, parameter, content));
    ui.attachTab(tab);
  }

  /** The arguments after these five are flags, and their number differs. */
  private Object framed(Object request, String html) {
    Object[] arguments = new Object[FRAME.getParameterCount()];
    Arrays.fill(arguments, false);
    Function0<Unparsed> body = () -> new Unparsed(html);
    System.arraycopy(
        new Object[] {request, "Faro", body, this, Option.empty()}, 0, arguments, 0, 5);
    return SparkInternals.call(FRAME, UIUtils$.MODULE$, arguments);
  }

  /** The JVM looks for a method's servlet API only when it runs, so nothing may reflect on this. */
  @SuppressWarnings("unchecked")
  private static final class Page extends WebUIPage implements JavaxPage {
    private final UiTab tab;
    private final String parameter;
    private final Content content;

    Page(UiTab tab, String parameter, Content content) {
      super("");
      this.tab = tab;
      this.parameter = parameter;
      this.content = content;
    }

    @Override
    public scala.collection.immutable.Seq<Node> render(
        jakarta.servlet.http.HttpServletRequest request) {
      return (scala.collection.immutable.Seq<Node>)
          tab.framed(request, content.render(request.getParameter(parameter)));
    }

    @Override
    public scala.collection.immutable.Seq<Node> render(
        javax.servlet.http.HttpServletRequest request) {
      return (scala.collection.immutable.Seq<Node>)
          tab.framed(request, content.render(request.getParameter(parameter)));
    }
  }
}
