// An ODBC driver that answers every query with the integers 1, NULL, 3 and 4. Its lengths and indicators have
// the type LENGTH, which in Db2's libdb2.so has 32 bits.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 4, kNoData = 100, kRowsFetched = 26, kArraySize = 27, kDriverOdbcVersion = 77, kInteger = 4 };

typedef struct {
  int next;
  intptr_t array_size;
  LENGTH* fetched;
  int64_t* values;
  LENGTH* indicators;
} Handle;

static void Put(int row, int64_t* value, LENGTH* indicator) {
  *indicator = row == 1 ? -1 : (LENGTH)sizeof(*value);
  if (row != 1) *value = row + 1;
}

short SQLAllocHandle(short type, Handle* parent, Handle** made) {
  *made = calloc(1, sizeof(Handle));
  (*made)->array_size = 1;
  return 0;
}

short SQLGetInfo(Handle* self, unsigned short item, char* text, short room, short* length) {
  strcpy(text, item == kDriverOdbcVersion ? "03.51" : "");
  if (length) *length = (short)strlen(text);
  return 0;
}

short SQLSetStmtAttr(Handle* self, int attribute, void* value, int length) {
  if (attribute == kRowsFetched) self->fetched = value;
  if (attribute == kArraySize) self->array_size = (intptr_t)value;
  return 0;
}

short SQLNumResultCols(Handle* self, short* count) {
  *count = 1;
  return 0;
}

short SQLDescribeCol(Handle* self, unsigned short column, char* name, short room, short* length, short* type,
                     LENGTH* size, short* scale, short* nullable) {
  strcpy(name, "n");
  if (length) *length = 1;
  *type = kInteger;
  *size = 10;
  return 0;
}

short SQLBindCol(Handle* self, unsigned short column, short type, void* values, LENGTH room,
                 LENGTH* indicators) {
  self->values = values;
  self->indicators = indicators;
  return 0;
}

short SQLFetch(Handle* self) {
  int count = 0;
  for (; count < self->array_size && self->next < kRows; ++count, ++self->next) {
    if (self->values) Put(self->next, self->values + count, self->indicators + count);
  }
  if (self->fetched) *self->fetched = count;
  return count > 0 ? 0 : kNoData;
}

short SQLGetData(Handle* self, unsigned short column, short type, void* value, LENGTH room,
                 LENGTH* indicator) {
  Put(self->next - 1, value, indicator);
  return 0;
}

#define ANSWER(name, code) \
  short name(void) { return code; }

ANSWER(SQLColAttribute, 0)
ANSWER(SQLDisconnect, 0)
ANSWER(SQLDriverConnect, 0)
ANSWER(SQLEndTran, 0)
ANSWER(SQLExecDirect, 0)
ANSWER(SQLFreeHandle, 0)
ANSWER(SQLFreeStmt, 0)
ANSWER(SQLGetDiagField, kNoData)
ANSWER(SQLGetDiagRec, kNoData)
ANSWER(SQLMoreResults, kNoData)
ANSWER(SQLPrepare, 0)
ANSWER(SQLSetConnectAttr, 0)
ANSWER(SQLSetEnvAttr, 0)
