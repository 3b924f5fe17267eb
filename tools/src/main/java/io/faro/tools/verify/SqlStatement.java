package io.faro.tools.verify;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.CodePointCharStream;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.misc.Interval;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;
import org.apache.spark.sql.catalyst.parser.UpperCaseCharStream;

/**
 * One statement of a user's file.
 *
 * @param place such as {@code report.sql:12}
 */
record SqlStatement(String place, String text) {
  /** Those of a file, or of a folder's SQL files by their names. */
  static List<SqlStatement> in(Path path) throws IOException {
    if (!Files.isDirectory(path)) {
      return split(path.toString(), read(path));
    }
    List<SqlStatement> all = new ArrayList<>();
    try (Stream<Path> files = Files.list(path)) {
      for (Path file :
          files
              .filter(each -> each.getFileName().toString().matches("(?is)[^.].*\\.sql"))
              .sorted()
              .toList()) {
        all.addAll(in(file));
      }
    }
    return all;
  }

  private static String read(Path file) throws IOException {
    try {
      return Files.readString(file).replaceFirst("^\\uFEFF", "");
    } catch (NoSuchFileException e) {
      throw new IOException(file + ": there is no such file or folder", e);
    } catch (CharacterCodingException e) {
      throw new IOException(file + " is not in UTF-8. Save it in that encoding", e);
    }
  }

  /** Spark's lexer knows which semicolons lie in strings, names and comments. */
  static List<SqlStatement> split(String name, String text) {
    CodePointCharStream characters = CharStreams.fromString(text + "\n;");
    List<SqlStatement> statements = new ArrayList<>();
    List<Token> tokens = new ArrayList<>();
    for (Token token : new SqlBaseLexer(new UpperCaseCharStream(characters)).getAllTokens()) {
      if (token.getChannel() == Token.DEFAULT_CHANNEL && !token.getText().equals(";")) {
        tokens.add(token);
      } else if (token.getText().equals(";") && !tokens.isEmpty()) {
        Token first = tokens.get(0);
        Interval span =
            Interval.of(first.getStartIndex(), tokens.get(tokens.size() - 1).getStopIndex());
        statements.add(new SqlStatement(name + ":" + first.getLine(), characters.getText(span)));
        tokens.clear();
      } else if (token.getStopIndex() == characters.size() - 1 && !token.getText().equals(";")) {
        throw new IllegalArgumentException(
            name + ":" + token.getLine() + ": this comment has no end");
      }
    }
    return statements;
  }

  String shortText() {
    return StringUtils.abbreviate(StringUtils.normalizeSpace(text), 200);
  }
}
