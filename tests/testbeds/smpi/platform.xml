<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Sixteen nodes on a star: 2 us and 1 GB/s between any two, times the factors below.
     SimGrid charges overheads only below 64 KiB, except that of a non-blocking send, which is
     therefore written to match. -->
<platform version="4.1">
  <config>
    <prop id="smpi/lat-factor" value="0:1;8192:3"/>
    <prop id="smpi/bw-factor" value="0:0.5;8192:0.9"/>
    <prop id="smpi/os" value="0:1e-6:1e-10"/>
    <prop id="smpi/ois" value="0:1e-6:1e-10;65535:0:0"/>
    <prop id="smpi/or" value="0:2e-6:2e-10"/>
    <prop id="smpi/simulate-computation" value="no"/>
    <prop id="smpi/wtime" value="0"/>
    <prop id="network/crosstraffic" value="0"/>
    <prop id="network/TCP-gamma" value="0"/>
  </config>
  <cluster id="star" prefix="node" suffix="" radical="0-15" speed="1Gf" bw="1GBps" lat="1us"/>
</platform>
