/** What a module needs in order to add a check to the doctor. It loads without Spark. Internal. */
package io.faro.spark.doctor;
