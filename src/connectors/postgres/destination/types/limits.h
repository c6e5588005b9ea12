#pragma once

#include "connectors/postgres/destination/types/column_type.h"

namespace headrace::postgres {

database::TypeFacts FactsOf(const CatalogType& declared, const DestinationFacts& server,
                            ServerValues& values);

// The limits that the database's encoding sets for any text.
database::ValueLimits TextLimits(const DestinationFacts& server, ServerValues& values);

// Whether the type is a numeric whose values are text, and whose scale is negative or exceeds its precision.
bool IsOddLongNumber(const CatalogType& declared);

// Removes the values that an interval with this modifier would round, or whose fields it would drop.
ArrayDataPtr FitIntervals(const ArrayDataPtr& intervals, int64_t modifier, std::string_view reason,
                          Unfit& unfit);

// Removes the nested lists that are no array: those with inner lists that are NULL, empty or unequally long.
ArrayDataPtr FitShapes(const ArrayDataPtr& lists, Unfit& unfit);

}  // namespace headrace::postgres
