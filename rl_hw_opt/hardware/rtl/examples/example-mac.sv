// Adds or subtracts a product in every cycle, and gives the total rounded and saturated.
module mac #(
    parameter int WIDTH = 8
) (
    input  logic clk, rst_n, clear, subtract,
    input  logic signed [WIDTH-1:0] a, b,
    output logic signed [WIDTH-1:0] y
);
  localparam int TOTAL = 2 * WIDTH + 4;
  localparam int MOST = 2 ** (WIDTH - 1) - 1;

  logic signed [TOTAL-1:0] total, base, rounded;

  assign base = clear ? '0 : total;
  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) total <= '0;
    else total <= subtract ? base - a * b : base + a * b;

  assign rounded = (total + 2 ** (WIDTH - 2)) >>> (WIDTH - 1);
  assign y = rounded > MOST ? MOST : rounded < -MOST ? -MOST : rounded[WIDTH-1:0];
endmodule
