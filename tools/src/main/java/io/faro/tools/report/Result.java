package io.faro.tools.report;

/** What a command has found. Its fields are its JSON. */
public interface Result {
  Page toPage();
}
