/** What a logged plan and its metrics show of the work that Faro's SQL rules would save. */
package io.faro.tools.plans;
