/**
 * Guesses at rows, distinct keys and cost. A wrong guess costs time, and never changes an answer.
 */
package io.faro.sql.estimate;
