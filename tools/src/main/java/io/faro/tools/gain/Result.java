package io.faro.tools.gain;

import io.faro.tools.report.Page;

/** What a command has found. Its fields are its JSON. */
interface Result {
  Page toPage();
}
