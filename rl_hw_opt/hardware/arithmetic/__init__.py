"""What is computed: functions, bit heaps, compressor trees and prefix graphs."""
