/* Solves a rectangle of Chomp, and prints its count, digest and winning openings.
 *
 *     cc -O2 -o solve solve.c && ./solve 8 10
 *
 * A position is its row lengths, the poison's row first. Its rank is its place among all
 * positions in dictionary order, so every bite lowers the rank. Go through the ranks
 * upwards, as in the sieve of Eratosthenes: a position that nothing has marked is P (the
 * player to move loses), and it marks as N every position that can be bitten down to it.
 * The empty board, rank 0, is not P. Memory is one bit a position: 2 GB for 10x42,
 * which takes about three minutes.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ROWS = 32, MAX_COLS = 10000 };

static int rows, cols;
/* before[r][n] counts the ways to fill the rows from r on, with fewer than n cells in
 * row r. A position's rank is the sum of before[r][length of row r]. */
static uint64_t before[MAX_ROWS][MAX_COLS + 2];
static uint64_t *marks;

static void fail(const char *why) {
    fprintf(stderr, "solve: %s\n", why);
    exit(2);
}

static int is_marked(uint64_t rank) { return marks[rank / 64] >> rank % 64 & 1; }

static void count_positions(void) {
    for (int r = rows - 1; r >= 0; r--)
        for (int n = 0; n <= cols; n++) {
            uint64_t with_exactly_n = r == rows - 1 ? 1 : before[r + 1][n + 1];
            before[r][n + 1] = before[r][n] + with_exactly_n;
            if (before[r][n + 1] > INT64_MAX) fail("the board has too many positions");
        }
}

static void find_position(uint64_t rank, int p[]) {
    for (int r = 0, n = cols; r < rows; r++) {
        while (before[r][n] > rank) n--;
        p[r] = n;
        rank -= before[r][n];
    }
}

/* Marks each way to give row r from `least` to `most` cells, and the later rows up to
 * `last` at least `cut`. `others` is what all other rows add to the rank. */
static void mark_all(int r, int last, int least, int most, int cut, uint64_t others) {
    for (int n = least; n <= most; n++) {
        uint64_t rank = others + before[r][n];
        if (r == last) marks[rank / 64] |= UINT64_C(1) << rank % 64;
        else mark_all(r + 1, last, cut, n, cut, rank);
    }
}

/* A bite leaves a run of rows of one length. Before it, the first of those was longer,
 * though no longer than the row above, and the rest were at least as long as now. */
static void mark_parents(const int p[], uint64_t rank) {
    for (int first = 0, r = 0; first < rows; first = r) {
        int cut = p[first];
        uint64_t others = rank;
        for (; r < rows && p[r] == cut; r++) others -= before[r][cut];
        mark_all(first, r - 1, cut + 1, first == 0 ? cols : p[first - 1], cut, others);
    }
}

/* Whether it wins to bite the whole board at a row and a column, counted from 0. */
static int opening_wins(int row, int col) {
    uint64_t rank = 0;
    for (int r = 0; r < rows; r++) rank += before[r][r < row ? cols : col];
    return rank != 0 && !is_marked(rank);
}

/* The digest is the sum of this, the output step of SplitMix64, over the P ranks. */
static uint64_t mix(uint64_t rank) {
    uint64_t z = rank + 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static int read_side(const char *text) {
    char *end;
    long side = strtol(text, &end, 10);
    if (*end != '\0' || side < 1 || side > MAX_COLS) fail("a side is a number from 1 to 10000");
    return (int)side;
}

int main(int argc, char *argv[]) {
    if (argc != 3) fail("usage: solve ROWS COLUMNS");
    int height = read_side(argv[1]), width = read_side(argv[2]);
    int turned = height > width; /* the digest is defined with rows <= columns */
    rows = turned ? width : height;
    cols = turned ? height : width;
    if (rows > MAX_ROWS) fail("the board has too many positions");
    count_positions();
    uint64_t end = before[0][cols + 1], count = 0, digest = 0;
    if (end / 64 < SIZE_MAX) marks = calloc(end / 64 + 1, sizeof *marks);
    if (marks == NULL) fail("not enough memory for one bit a position");

    for (uint64_t rank = 1; rank < end; rank++) {
        if (is_marked(rank)) continue;
        int p[MAX_ROWS];
        find_position(rank, p);
        mark_parents(p, rank);
        count++;
        digest += mix(rank);
    }

    printf("board %dx%d\nP-positions %" PRIu64 "\ndigest %016" PRIx64 "\nopenings", height, width, count, digest);
    for (int row = 0; row < height; row++)
        for (int col = 0; col < width; col++)
            if (turned ? opening_wins(col, row) : opening_wins(row, col)) printf(" (%d,%d)", row + 1, col + 1);
    printf("\n");
    return 0;
}
