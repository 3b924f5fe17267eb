package io.faro.spark.ui;

import static org.apache.commons.text.StringEscapeUtils.escapeHtml4;

import java.util.List;
import java.util.stream.Collectors;

/** Markup. All text enters through {@link #text}, which escapes it. */
public record Html(String markup) {
  public static Html text(Object text) {
    return new Html(escapeHtml4(text.toString()));
  }

  public static Html all(List<Html> parts) {
    return new Html(parts.stream().map(Html::markup).collect(Collectors.joining()));
  }

  public Html in(String tag) {
    return new Html("<" + tag + ">" + markup + "</" + tag + ">");
  }

  /** Its lines may break within a word, so that a long one does not widen the page. */
  public Html wrapping() {
    return new Html("<span style=\"overflow-wrap: anywhere\">" + markup + "</span>");
  }

  public static Html link(String target, Object text) {
    return new Html("<a href=\"" + escapeHtml4(target) + "\">" + text(text).markup + "</a>");
  }

  public static Html bar(long value, long most, Object label) {
    return new Html(
        "<meter value=\"%s\" max=\"%s\"></meter> %s"
            .formatted(value, Math.max(1, most), text(label).markup));
  }

  public static Html table(String id, List<String> heads, List<List<Html>> rows) {
    Html head = row(heads.stream().map(Html::text).toList(), "th").in("thead");
    Html body = all(rows.stream().map(cells -> row(cells, "td")).toList()).in("tbody");
    return new Html(
        "<table id=\"%s\" class=\"table table-bordered table-sm table-striped\">%s%s</table>"
            .formatted(escapeHtml4(id), head.markup, body.markup));
  }

  private static Html row(List<Html> cells, String tag) {
    return all(cells.stream().map(cell -> cell.in(tag)).toList()).in("tr");
  }
}
