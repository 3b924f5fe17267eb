/** Guesses at rows, distinct keys and cost. A wrong guess costs time, but changes no answer. */
package io.faro.sql.estimate;
