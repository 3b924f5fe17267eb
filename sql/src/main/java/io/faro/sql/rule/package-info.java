/** What a rule is, its guard, and its outcomes with their reasons. */
package io.faro.sql.rule;
