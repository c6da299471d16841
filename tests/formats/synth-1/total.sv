module total (input clk, input [1:0] a, b, output logic [3:0] y);
  always_ff @(posedge clk) y <= y + a * b;
endmodule
